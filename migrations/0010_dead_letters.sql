-- Messages that a stage could never process, as it got them: one from `raw` is still sealed.
CREATE TABLE fm.dead_letters (
  -- A digest of the message, so a redelivery meets its row.
  id text PRIMARY KEY,
  -- Null when the message names no tenant.
  tenant_id integer REFERENCES fm.tenants ON DELETE CASCADE,
  stage text NOT NULL,
  topic text NOT NULL,
  reason text NOT NULL,
  detail text NOT NULL,
  failed_at timestamptz NOT NULL,
  failures integer NOT NULL DEFAULT 1,
  -- The key and headers as JSON. Not jsonb, which refuses some strings.
  envelope text NOT NULL,
  value bytea NOT NULL
);

CREATE INDEX ON fm.dead_letters (failed_at);
CREATE INDEX ON fm.dead_letters (tenant_id, id);

-- Stages only add letters, so they need no right to read one. A deleted tenant's letter is not kept.
CREATE FUNCTION fm.add_dead_letters(letters jsonb) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  INSERT INTO fm.dead_letters AS d (id, tenant_id, stage, topic, reason, detail, failed_at, envelope, value)
  SELECT DISTINCT ON (id) id, tenant_id, stage, topic, reason, detail, failed_at, envelope, decode(value, 'base64')
  FROM jsonb_to_recordset(letters) AS l (
    id text, tenant_id integer, stage text, topic text, reason text, detail text, failed_at timestamptz,
    envelope text, value text)
  WHERE tenant_id IS NULL OR EXISTS (SELECT FROM fm.tenants t WHERE t.id = l.tenant_id FOR KEY SHARE)
  ORDER BY id
  ON CONFLICT (id) DO UPDATE SET
    reason = excluded.reason, detail = excluded.detail, failed_at = excluded.failed_at, failures = d.failures + 1;
$$;

INSERT INTO fm.rights VALUES
  ('sanitize', 'fm.add_dead_letters(jsonb)', 'EXECUTE'),
  ('normalize', 'fm.add_dead_letters(jsonb)', 'EXECUTE'),
  ('export', 'fm.add_dead_letters(jsonb)', 'EXECUTE'),
  ('console', 'fm.add_dead_letters(jsonb)', 'EXECUTE'),
  ('console', 'fm.dead_letters', 'SELECT, DELETE');
