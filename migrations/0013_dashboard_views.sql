-- A tenant's role sees one row: its own.
CREATE VIEW fleetmeter.tenant WITH (security_invoker) AS
SELECT name AS tenant, time_zone, (now() AT TIME ZONE time_zone)::date AS today
FROM fm.tenants;

-- Lets a query sum totals by user_id first, and name only the people whom it shows.
CREATE VIEW fleetmeter.people WITH (security_invoker) AS
SELECT t.name AS tenant, p.user_id, p.display_name AS user_name, p.team
FROM fm.people p
LEFT JOIN fm.tenants t ON t.id = p.tenant_id;

INSERT INTO fm.rights VALUES
  ('tenant', 'fleetmeter.tenant', 'SELECT'),
  ('tenant', 'fleetmeter.people', 'SELECT');
