# All that needs custom resources: Gateway API, KEDA and the Prometheus Operator.
image: { repository: registry.example.com/fleetmeter }
postgres: { host: postgres, owner: { secretName: postgres-app } }
kafka:
  brokers: ['kafka.metering.svc:9093']
  tls: { ca: { secretName: kafka-ca } }
  sasl: { username: 'kafka-{service}', secretName: 'kafka-{service}' }
  topics: { rawRetentionHours: 2 }
hosts: { http: otlp.example.com, grpc: otlp-grpc.example.com, console: fleetmeter.example.com }
gateway: { enabled: true, parentRefs: [{ name: public }] }
services:
  sanitize: { autoscaling: { enabled: true } }
  normalize: { autoscaling: { enabled: true } }
  export: { autoscaling: { enabled: true } }
monitoring:
  serviceMonitor: { enabled: true }
  alerts: { enabled: true, labels: { release: prometheus } }
