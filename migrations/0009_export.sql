CREATE TABLE fm.destinations (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  tenant_id integer NOT NULL REFERENCES fm.tenants ON DELETE CASCADE,
  name text NOT NULL,
  -- What may be shown.
  settings jsonb NOT NULL,
  -- Sealed: the whole URL, the headers and the signing secret.
  credentials bytea,
  created_at timestamptz NOT NULL DEFAULT now(),
  UNIQUE (tenant_id, name)
);

-- One thing that a destination is sent, with its own schedule. A replica works on a lane while it holds the lease.
CREATE TABLE fm.lanes (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  destination_id integer NOT NULL REFERENCES fm.destinations ON DELETE CASCADE,
  signal text NOT NULL CHECK (signal IN ('metrics', 'events', 'alerts', 'test')),
  due_at timestamptz NOT NULL DEFAULT now(),
  -- The destination itself asked for the wait until due_at.
  throttled boolean NOT NULL DEFAULT false,
  worker uuid,
  leased_until timestamptz NOT NULL DEFAULT '-infinity',
  failures integer NOT NULL DEFAULT 0,
  succeeded_at timestamptz,
  last_error text,
  last_error_at timestamptz,
  sent bigint NOT NULL DEFAULT 0,
  rejected bigint NOT NULL DEFAULT 0,
  dropped bigint NOT NULL DEFAULT 0,
  created_at timestamptz NOT NULL DEFAULT now(),
  UNIQUE (destination_id, signal)
) WITH (fillfactor = 50);

-- What waits for a lane: allowlisted events of one person and session, or one alert. A row goes once it is delivered.
CREATE TABLE fm.spool (
  lane_id integer NOT NULL REFERENCES fm.lanes ON DELETE CASCADE,
  id bigint GENERATED ALWAYS AS IDENTITY,
  queued_at timestamptz NOT NULL DEFAULT now(),
  items integer NOT NULL,
  -- As fm.erasures would name them.
  user_digest text,
  session_digest text,
  events text,
  alert_id bigint REFERENCES fm.alerts ON DELETE CASCADE,
  PRIMARY KEY (lane_id, id)
);
CREATE INDEX spool_by_alert ON fm.spool (alert_id) WHERE alert_id IS NOT NULL;

-- An alert is queued in the transaction that raises it. The lock keeps a lane that is being removed from failing that.
CREATE FUNCTION fm.spool_alert() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  INSERT INTO fm.spool (lane_id, items, alert_id)
  SELECT l.id, 1, NEW.id FROM fm.lanes l JOIN fm.destinations d ON d.id = l.destination_id
  WHERE l.signal = 'alerts' AND d.tenant_id = NEW.tenant_id
  FOR KEY SHARE OF l;
  RETURN NULL;
END $$;

CREATE TRIGGER spool_alert AFTER INSERT ON fm.alerts FOR EACH ROW EXECUTE FUNCTION fm.spool_alert();

-- Whoever spools events locks their lanes first, so its rows are either seen here or checked against this erasure.
CREATE FUNCTION fm.unspool_erased() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM FROM fm.lanes l JOIN fm.destinations d ON d.id = l.destination_id
  WHERE l.signal = 'events' AND d.tenant_id IN (SELECT tenant_id FROM erased)
  ORDER BY l.id FOR UPDATE OF l;
  DELETE FROM fm.spool s USING fm.lanes l, fm.destinations d
  WHERE l.id = s.lane_id AND d.id = l.destination_id AND d.tenant_id IN (SELECT tenant_id FROM erased)
    AND ((d.tenant_id, s.user_digest) IN (SELECT tenant_id, digest FROM erased)
      OR (d.tenant_id, s.session_digest) IN (SELECT tenant_id, digest FROM erased));
  RETURN NULL;
END $$;

CREATE TRIGGER unspool_erased AFTER INSERT ON fm.erasures REFERENCING NEW TABLE AS erased
FOR EACH STATEMENT EXECUTE FUNCTION fm.unspool_erased();

-- Files that were written. A row outlives its lane, so that the file is removed even if export was down at the time.
CREATE TABLE fm.textfiles (
  path text PRIMARY KEY,
  lane_id integer REFERENCES fm.lanes ON DELETE SET NULL,
  -- The modification time of the latest copy, by which a replica with a disk of its own knows that its copy is stale.
  modified_ms double precision NOT NULL
) WITH (fillfactor = 50);

-- fm.usage_daily by the labels that leave, which name no person.
CREATE VIEW fm.series_usage WITH (security_invoker) AS
SELECT tenant_id, day, agent, coalesce(model, '') AS model, subagent IS NOT NULL AS is_subagent, is_estimate,
  coalesce(price_table_version, '') AS price_table_version, sum(entries) AS entries,
  sum(input_tokens) AS input_tokens, sum(cache_read_tokens) AS cache_read_tokens,
  sum(cache_write_tokens) AS cache_write_tokens, sum(output_tokens) AS output_tokens,
  sum(reasoning_tokens) AS reasoning_tokens, sum(priced) AS priced, sum(cost_usd) AS cost_usd
FROM fm.usage_daily
WHERE entries > 0
GROUP BY 1, 2, 3, 4, 5, 6, 7;

-- Past days seldom change, so that view is kept for the days before a tenant's `settled_before`.
CREATE TABLE fm.settled_usage (LIKE fm.series_usage, FOREIGN KEY (tenant_id) REFERENCES fm.tenants ON DELETE CASCADE);
CREATE INDEX settled_usage_by_day ON fm.settled_usage (tenant_id, day);

CREATE TABLE fm.settlements (
  tenant_id integer PRIMARY KEY REFERENCES fm.tenants ON DELETE CASCADE,
  settled_before date NOT NULL
);

-- Past days that did change. With no unique key, writers never wait for each other here.
CREATE TABLE fm.unsettled_days (
  tenant_id integer NOT NULL REFERENCES fm.tenants ON DELETE CASCADE,
  day date NOT NULL
);
CREATE INDEX unsettled_days_by_tenant ON fm.unsettled_days (tenant_id);

-- It starts noting a day 24 hours before that day is settled, which no transaction outlasts.
CREATE FUNCTION fm.unsettle_days() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  INSERT INTO fm.unsettled_days
  SELECT DISTINCT tenant_id, day FROM changed
  WHERE day < (now() AT TIME ZONE 'UTC')::date - 1 AND tenant_id IN (SELECT id FROM fm.tenants);
  RETURN NULL;
END $$;

CREATE TRIGGER unsettle_inserted AFTER INSERT ON fm.usage_daily REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION fm.unsettle_days();
CREATE TRIGGER unsettle_updated AFTER UPDATE ON fm.usage_daily REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION fm.unsettle_days();
CREATE TRIGGER unsettle_deleted AFTER DELETE ON fm.usage_daily REFERENCING OLD TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION fm.unsettle_days();

-- Totals are right without it; it only makes reading them cheap. So it gives way to another caller.
CREATE FUNCTION fm.settle_usage(tenant integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  boundary date := (now() AT TIME ZONE 'UTC')::date - 2;
  previous date;
  changed date[];
BEGIN
  IF NOT pg_try_advisory_xact_lock(hashtext('fleetmeter settle'), tenant) THEN RETURN; END IF;
  previous := coalesce((SELECT settled_before FROM fm.settlements WHERE tenant_id = tenant), '-infinity');
  WITH noted AS (DELETE FROM fm.unsettled_days WHERE tenant_id = tenant RETURNING day)
  SELECT array_agg(DISTINCT day) INTO changed FROM noted WHERE day < previous;
  IF changed IS NOT NULL THEN
    DELETE FROM fm.settled_usage WHERE tenant_id = tenant AND day = ANY (changed);
    INSERT INTO fm.settled_usage SELECT * FROM fm.series_usage WHERE tenant_id = tenant AND day = ANY (changed);
  END IF;
  IF previous < boundary THEN
    INSERT INTO fm.settled_usage
    SELECT * FROM fm.series_usage WHERE tenant_id = tenant AND day >= previous AND day < boundary;
    INSERT INTO fm.settlements VALUES (tenant, boundary)
    ON CONFLICT (tenant_id) DO UPDATE SET settled_before = boundary;
  END IF;
END $$;

-- The label sets that have a series of their own. They keep it: the overflow never reshuffles, and none goes stale.
CREATE TABLE fm.series (
  tenant_id integer NOT NULL REFERENCES fm.tenants ON DELETE CASCADE,
  position integer NOT NULL,
  labels text NOT NULL,
  PRIMARY KEY (tenant_id, position)
);

CREATE FUNCTION fm.admit_series(tenant integer, candidates text[], most integer) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  SELECT pg_advisory_xact_lock(hashtext('fleetmeter series'), tenant);
  INSERT INTO fm.series
  SELECT * FROM (
    SELECT tenant, (SELECT count(*) FROM fm.series WHERE tenant_id = tenant) + row_number() OVER (ORDER BY rank) AS position, c.labels
    FROM unnest(candidates) WITH ORDINALITY AS c (labels, rank)
    WHERE c.labels NOT IN (SELECT labels FROM fm.series WHERE tenant_id = tenant)
  ) AS numbered
  WHERE position <= most;
$$;

INSERT INTO fm.rights VALUES
  ('console', 'fm.destinations', 'SELECT, INSERT, UPDATE, DELETE'),
  ('console', 'fm.lanes', 'SELECT, INSERT, UPDATE, DELETE'),
  ('console', 'fm.spool', 'SELECT (lane_id, queued_at, items)'),
  ('console', 'fm.settle_usage(integer)', 'EXECUTE'),
  ('console', 'fm.admit_series(integer, text[], integer)', 'EXECUTE'),
  ('export', 'fm.destinations', 'SELECT'),
  ('export', 'fm.lanes', 'SELECT, UPDATE'),
  ('export', 'fm.spool', 'SELECT, INSERT, DELETE'),
  ('export', 'fm.textfiles', 'SELECT, INSERT, UPDATE, DELETE'),
  ('export', 'fm.erasures', 'SELECT'),
  ('export', 'fm.usage_daily', 'SELECT (tenant_id, day, agent, model, subagent, is_estimate, price_table_version, entries,
    input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, reasoning_tokens, priced, cost_usd)'),
  ('export', 'fm.unsettled_days', 'SELECT, DELETE'),
  ('tenant', 'fm.unsettled_days', 'SELECT'),
  ('export', 'fm.settle_usage(integer)', 'EXECUTE'),
  ('export', 'fm.admit_series(integer, text[], integer)', 'EXECUTE');

INSERT INTO fm.rights
SELECT grantee, 'fm.' || name, 'SELECT'
FROM unnest(ARRAY['series_usage', 'settled_usage', 'settlements', 'series']) AS name,
  unnest(ARRAY['export', 'tenant']) AS grantee;
