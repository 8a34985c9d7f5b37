image: { repository: registry.example.com/fleetmeter }
postgres: { host: postgres, sslMode: disable, owner: { secretName: postgres-app } }
kafka: { brokers: ['kafka:9092'], tls: { enabled: false } }
