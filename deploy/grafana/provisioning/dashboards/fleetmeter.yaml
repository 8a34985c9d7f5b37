apiVersion: 1
providers:
  - name: fleetmeter
    type: file
    folder: Fleetmeter
    folderUid: fleetmeter
    options:
      path: /var/lib/grafana/dashboards
