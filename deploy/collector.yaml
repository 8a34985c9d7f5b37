# Prints the events that Fleetmeter exports: `docker compose logs collector`. Add your backend's exporter here.
receivers:
  otlp:
    protocols:
      http: { endpoint: '0.0.0.0:4318' }
exporters:
  file: { path: /dev/stdout }
service:
  pipelines:
    logs: { receivers: [otlp], exporters: [file] }
    metrics: { receivers: [otlp], exporters: [file] }
