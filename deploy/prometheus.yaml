global: { scrape_interval: 30s }
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: fleetmeter
    static_configs:
      - { targets: ['ingest:9464'], labels: { service: ingest } }
      - { targets: ['sanitize:9464'], labels: { service: sanitize } }
      - { targets: ['normalize:9464'], labels: { service: normalize } }
      - { targets: ['export:9464'], labels: { service: export } }
      - { targets: ['console:9464'], labels: { service: console } }
  # The tenants' totals, which export writes as a textfile.
  - job_name: usage
    static_configs: [{ targets: ['node-exporter:9100'] }]
