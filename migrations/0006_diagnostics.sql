-- How often each thing happened to a tenant's data, per UTC day.
CREATE TABLE fm.diagnostics (
  tenant_id integer NOT NULL REFERENCES fm.tenants ON DELETE CASCADE,
  day date NOT NULL,
  kind text NOT NULL,
  agent text NOT NULL,
  reason text NOT NULL,
  count bigint NOT NULL,
  last_seen_at timestamptz NOT NULL,
  PRIMARY KEY (tenant_id, day, kind, agent, reason)
) WITH (fillfactor = 70);

-- Services only add to it, so they need no right to read it. A tenant has at most 1,000 rows a day of each kind.
CREATE FUNCTION fm.add_diagnostics(notes jsonb) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$
  WITH noted AS (
    SELECT n.*, n.at::date AS day
    FROM jsonb_to_recordset(notes) AS n (tenant_id integer, kind text, agent text, reason text, count bigint, at timestamptz)
    WHERE EXISTS (SELECT FROM fm.tenants t WHERE t.id = n.tenant_id FOR KEY SHARE)
  ), filled AS (
    SELECT tenant_id, day, kind FROM fm.diagnostics
    WHERE (tenant_id, day) IN (SELECT tenant_id, day FROM noted)
    GROUP BY tenant_id, day, kind HAVING count(*) >= 1000
  )
  INSERT INTO fm.diagnostics AS d
  SELECT tenant_id, day, kind, agent, reason, count, at FROM noted n
  WHERE (tenant_id, day, kind) NOT IN (SELECT * FROM filled) OR EXISTS (
    SELECT FROM fm.diagnostics known
    WHERE (known.tenant_id, known.day, known.kind, known.agent, known.reason) = (n.tenant_id, n.day, n.kind, n.agent, n.reason))
  ORDER BY tenant_id, day, kind, agent, reason
  ON CONFLICT (tenant_id, day, kind, agent, reason)
  DO UPDATE SET count = d.count + excluded.count, last_seen_at = greatest(d.last_seen_at, excluded.last_seen_at);
$$;

CREATE VIEW fleetmeter.diagnostics WITH (security_invoker) AS
SELECT t.name AS tenant, d.day, d.kind, nullif(d.agent, '') AS agent, d.reason, d.count, d.last_seen_at
FROM fm.diagnostics d
LEFT JOIN fm.tenants t ON t.id = d.tenant_id;

INSERT INTO fm.rights VALUES
  ('tenant', 'fm.diagnostics', 'SELECT'),
  ('tenant', 'fleetmeter.diagnostics', 'SELECT'),
  ('ingest', 'fm.add_diagnostics(jsonb)', 'EXECUTE'),
  ('sanitize', 'fm.add_diagnostics(jsonb)', 'EXECUTE'),
  ('normalize', 'fm.add_diagnostics(jsonb)', 'EXECUTE'),
  ('export', 'fm.add_diagnostics(jsonb)', 'EXECUTE'),
  ('normalize', 'fm.diagnostics', 'SELECT, DELETE');
