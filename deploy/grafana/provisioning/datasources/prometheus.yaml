# The services' own metrics, for the Operations dashboard.
apiVersion: 1
datasources:
  - name: Fleetmeter services
    uid: fleetmeter-services
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL
