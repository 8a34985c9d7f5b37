# The operator makes the Secrets postgres-app (the owner's login) and postgres-ca, and the Service postgres-rw.
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: postgres
spec:
  instances: 3
  storage: { size: 100Gi }
  postgresql:
    # An offset is committed after its rows, so a failover must not lose a commit.
    synchronous: { method: any, number: 1 }
    parameters: { max_connections: '300' }
  bootstrap:
    initdb:
      database: fleetmeter
      owner: fleetmeter
      # Each service and each tenant has a role.
      postInitApplicationSQL: [ALTER ROLE fleetmeter CREATEROLE]
