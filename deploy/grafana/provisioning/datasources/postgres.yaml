# One tenant's data, for everyone in Grafana's first organization.
# `fleetmeter tenant sql-login` prints the values. With several tenants, use `fleetmeter grafana sync` instead.
# No braces: Grafana would expand a `$` in the password a second time.
apiVersion: 1
datasources:
  - name: Fleetmeter
    uid: fleetmeter
    type: grafana-postgresql-datasource
    access: proxy
    url: $FLEETMETER_SQL_HOST
    user: $FLEETMETER_SQL_USER
    jsonData:
      database: $FLEETMETER_SQL_DATABASE
      sslmode: $FLEETMETER_SQL_SSL_MODE
      postgresVersion: 1500
      maxOpenConns: 10
    secureJsonData:
      password: $FLEETMETER_SQL_PASSWORD
