# TLS, a client certificate and SASL; both volumes; declared tenants; closed egress.
image: { repository: registry.example.com/fleetmeter }
postgres:
  host: postgres
  ca: { secretName: postgres-ca }
  owner: { secretName: postgres-app }
kafka:
  brokers: ['kafka:9093']
  tls:
    ca: { secretName: kafka-ca }
    client: { secretName: kafka-client }
  sasl: { mechanism: plain, username: 'kafka-{service}', secretName: 'kafka-{service}' }
  topics: { create: false }
services:
  sanitize: { replicas: 1 }
  ingest:
    env: { FLEETMETER_INGEST_DRAIN_MS: 1000 }
env: { FLEETMETER_EXPORT_BACKLOG_EVENTS: 20000000 }
volumes:
  archive: { claimName: archive }
  textfile: { claimName: textfile, shared: true }
tenants:
  - name: acme
    settings: { retention_days: 36500 }
    budgets: [{ team: '${TEAM}', amount_usd: 5000000 }]
    destinations: [{ mode: textfile, interval_seconds: 5 }]
tenantsSecretName: tenants
networkPolicy:
  consoleFrom: [{ namespaceSelector: { matchLabels: { team: platform } } }]
  egress: [{ to: [{ podSelector: {} }], ports: [{ port: 5432 }, { port: 9093 }] }]
