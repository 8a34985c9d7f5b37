# Goes with strimzi.yaml and cloudnative-pg.yaml, applied in the release's namespace, which is fleetmeter.
postgres:
  host: postgres-rw
  ca: { secretName: postgres-ca }
  owner: { secretName: postgres-app }
kafka:
  brokers: ['kafka-kafka-bootstrap.fleetmeter.svc:9093']
  tls:
    ca: { secretName: kafka-cluster-ca-cert }
  sasl: { username: 'kafka-{service}', secretName: 'kafka-{service}' }
  topics: { create: false }
