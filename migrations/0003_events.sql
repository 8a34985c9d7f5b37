-- The unit of locking and of counting once: a session or, for records without one, a trace or a lone event.
CREATE TABLE fm.streams (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  tenant_id integer NOT NULL,
  name text COLLATE "C" NOT NULL,
  is_session boolean NOT NULL,
  -- Every event of the stream lies between these, which tells in what partitions to look for one.
  first_time timestamptz,
  last_time timestamptz,
  -- Indexed in place of last_time, so that nearly every update leaves the indexes alone.
  last_day date,
  agent text,
  user_id text,
  team text,
  project text,
  -- For each kind of action, how many events each source holds: what decides which of them count.
  contests json NOT NULL DEFAULT '{}',
  -- For each source: [usage records, their tokens].
  by_source jsonb NOT NULL DEFAULT '{}',
  events integer NOT NULL DEFAULT 0,
  calls integer NOT NULL DEFAULT 0,
  errors integer NOT NULL DEFAULT 0,
  input_tokens bigint NOT NULL DEFAULT 0,
  cache_read_tokens bigint NOT NULL DEFAULT 0,
  cache_write_tokens bigint NOT NULL DEFAULT 0,
  output_tokens bigint NOT NULL DEFAULT 0,
  reasoning_tokens bigint NOT NULL DEFAULT 0,
  priced integer NOT NULL DEFAULT 0,
  unpriced_calls integer NOT NULL DEFAULT 0,
  cost_usd numeric NOT NULL DEFAULT 0,
  prompts integer NOT NULL DEFAULT 0,
  tool_calls integer NOT NULL DEFAULT 0,
  tool_failures integer NOT NULL DEFAULT 0,
  lines_added bigint NOT NULL DEFAULT 0,
  lines_removed bigint NOT NULL DEFAULT 0,
  commits bigint NOT NULL DEFAULT 0,
  UNIQUE (tenant_id, name)
) WITH (fillfactor = 70);
CREATE INDEX streams_by_day ON fm.streams (tenant_id, last_day, is_session);

-- One row per action. Its stream's lock, not a constraint, keeps an id unique: merging may move its time.
CREATE TABLE fm.events (
  stream_id bigint NOT NULL,
  time timestamptz NOT NULL,
  id uuid NOT NULL,
  tenant_id integer NOT NULL,
  revision integer NOT NULL,
  -- In the tenant's time zone.
  day date NOT NULL,
  key_id integer NOT NULL,
  -- A bit for each source that reported it.
  sources smallint NOT NULL,
  counted boolean NOT NULL,
  -- Whether other sources' reports of it can be recognised.
  matchable boolean NOT NULL,
  inferred boolean NOT NULL,
  source text NOT NULL,
  -- On a sum that counts only where its scope has no covered hour near it.
  yields_to text,
  -- Which source gave each fact, once there are several.
  ranks text,
  -- Shared by calls that pair up by their counts.
  sibling_key uuid,
  agent text NOT NULL,
  action text NOT NULL,
  -- Only where the record states one that the action does not imply.
  category text,
  agent_version text,
  user_id text,
  team text,
  people_team text,
  project text,
  labels jsonb,
  model text,
  provider text,
  request_id text,
  -- A prompt's id is in the one column or, taking half the room, in the other.
  prompt_id text,
  prompt_uuid uuid,
  query_source text,
  subagent text,
  tool_call_id text,
  tool_name text,
  mcp_server text,
  decided_by text,
  error text,
  status_code integer,
  exit_code integer,
  retries integer,
  duration_ms integer,
  context_used integer,
  context_limit integer,
  context_utilization real,
  -- Counts as the agent gave them, which is how reports merge. The columns after them are derived.
  given text,
  -- For a metric of one instant: the points behind each quantity, or just their mark where each has one.
  addends json,
  input_tokens bigint,
  cache_read_tokens bigint,
  cache_write_tokens bigint,
  cache_write_1h_tokens bigint,
  output_tokens bigint,
  reasoning_tokens bigint,
  lines_added bigint,
  lines_removed bigint,
  commits bigint,
  pull_requests bigint,
  edits_accepted bigint,
  edits_rejected bigint,
  active_ms bigint,
  cost_usd numeric,
  reported_cost_usd numeric,
  computed_cost_usd numeric,
  cost_upper_bound_usd numeric,
  input_cost_usd numeric,
  cache_read_cost_usd numeric,
  cache_write_cost_usd numeric,
  output_cost_usd numeric,
  reasoning_cost_usd numeric,
  cache_savings_usd numeric,
  is_estimate boolean,
  notional boolean,
  price_table_version text,
  -- By source once there are several, so that they merge by rank. As text they take a third less room than as jsonb.
  attributes json
) PARTITION BY RANGE (time);
-- A quarter of an id is enough to find it within a stream.
CREATE INDEX events_by_id ON fm.events (stream_id, uuid_hash(id));
CREATE INDEX events_by_time ON fm.events (tenant_id, time);
CREATE INDEX events_by_sibling ON fm.events (sibling_key) WHERE sibling_key IS NOT NULL;
CREATE INDEX events_yielding ON fm.events (tenant_id, yields_to, time) WHERE yields_to IS NOT NULL AND counted;

-- A call's id does not name its session, and a forked session repeats its parent's calls. This says which has it.
CREATE TABLE fm.call_owners (
  id uuid PRIMARY KEY,
  tenant_id integer NOT NULL,
  utc_day date NOT NULL,
  stream text COLLATE "C" NOT NULL
);
CREATE INDEX call_owners_by_day ON fm.call_owners (tenant_id, utc_day);

-- A metric's series, by a digest of its name. Its row is the lock on its readings.
CREATE TABLE fm.metric_series (
  id uuid PRIMARY KEY,
  tenant_id integer NOT NULL,
  last_day date NOT NULL
);
CREATE INDEX metric_series_by_day ON fm.metric_series (tenant_id, last_day);

-- How far a series had come by the end of a slot of time, and the event that has that slot's rise.
CREATE TABLE fm.readings (
  slot timestamptz NOT NULL,
  series uuid NOT NULL REFERENCES fm.metric_series ON DELETE CASCADE,
  event_id uuid NOT NULL,
  reached text NOT NULL,
  PRIMARY KEY (series, slot)
);

-- The hours in which an agent had a better source than metrics, or a trace a better one than its total.
CREATE TABLE fm.covered_hours (
  tenant_id integer NOT NULL REFERENCES fm.tenants ON DELETE CASCADE,
  scope text NOT NULL,
  hour timestamptz NOT NULL,
  PRIMARY KEY (tenant_id, scope, hour)
);

-- Changes that were committed and are not yet known to be on the `events` topic.
CREATE TABLE fm.outbox (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  tenant_id integer NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now(),
  -- The message's value, compressed with Snappy.
  changes bytea NOT NULL
);
ALTER TABLE fm.outbox ALTER changes SET STORAGE EXTERNAL;

-- What retention has dropped. It never moves back, so a replay cannot count it again under a longer retention.
CREATE TABLE fm.horizons (
  tenant_id integer PRIMARY KEY REFERENCES fm.tenants ON DELETE CASCADE,
  -- Events before this may be deleted.
  expired_before timestamptz NOT NULL,
  -- Just past the latest event that was in fact deleted; null while there is none.
  refused_before timestamptz
);

-- Digests of erased people and sessions, which keep replays and archives from bringing them back.
CREATE TABLE fm.erasures (
  tenant_id integer NOT NULL REFERENCES fm.tenants ON DELETE CASCADE,
  digest text NOT NULL,
  erased_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (tenant_id, digest)
);

-- Long work on a tenant's events. The console asks for it; normalize does it in steps that survive a restart.
CREATE TABLE fm.jobs (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  tenant_id integer NOT NULL REFERENCES fm.tenants ON DELETE CASCADE,
  kind text NOT NULL CHECK (kind IN ('reprice', 'erase', 'delete_tenant')),
  state jsonb NOT NULL,
  events_seen bigint NOT NULL DEFAULT 0,
  events_changed bigint NOT NULL DEFAULT 0,
  created_at timestamptz NOT NULL DEFAULT now(),
  stepped_at timestamptz NOT NULL DEFAULT now(),
  finished_at timestamptz
);
CREATE INDEX jobs_open ON fm.jobs (stepped_at) WHERE finished_at IS NULL;
CREATE INDEX jobs_by_tenant ON fm.jobs (tenant_id, kind, id);

-- Attaching, unlike CREATE ... PARTITION OF, does not block readers and writers.
CREATE FUNCTION fm.ensure_partition(monday date) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$
DECLARE
  partition text := 'events_' || to_char(monday, 'YYYYMMDD');
BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('fleetmeter schema'));
  IF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'fm' AND tablename = partition) THEN RETURN; END IF;
  EXECUTE format('CREATE TABLE fm.%I (LIKE fm.events)', partition);
  -- With no primary key, a publication that covers it would otherwise make Postgres refuse every delete.
  EXECUTE format('ALTER TABLE fm.%I REPLICA IDENTITY FULL', partition);
  PERFORM fm.hide_statistics(('fm.' || partition)::regclass);
  EXECUTE format('ALTER TABLE fm.events ATTACH PARTITION fm.%I FOR VALUES FROM (%L) TO (%L)',
    partition, monday::timestamptz, (monday + 7)::timestamptz);
  EXECUTE format('GRANT INSERT ON fm.%I TO %I', partition, fm.role_name('normalize'));
END $$;

-- Drops the weeks that lie behind every tenant's horizon. It gives way to a long query, and is tried again later.
CREATE FUNCTION fm.drop_expired_partitions() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' SET lock_timeout = '1s' AS $$
DECLARE
  partition regclass;
BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('fleetmeter schema'));
  FOR partition IN
    SELECT inhrelid FROM pg_inherits
    WHERE inhparent = 'fm.events'::regclass
      AND to_date(right(inhrelid::regclass::text, 8), 'YYYYMMDD') + 7 <= (
        SELECT min(coalesce(expired_before, '-infinity')) FROM fm.tenants LEFT JOIN fm.horizons ON tenant_id = id)
  LOOP
    EXECUTE format('DROP TABLE %s', partition);
  END LOOP;
END $$;

-- Every table with a tenant_id either cascades from fm.tenants or has been emptied by the job that calls this.
CREATE FUNCTION fm.delete_tenant(doomed integer) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  DELETE FROM fm.tenants WHERE id = doomed;
$$;

INSERT INTO fm.rights VALUES
  ('tenant', 'fm.streams', 'SELECT'),
  ('tenant', 'fm.events', 'SELECT'),
  ('normalize', 'fm.streams', 'SELECT, INSERT, UPDATE, DELETE'),
  ('normalize', 'fm.events', 'SELECT, DELETE'),
  ('normalize', 'fm.call_owners', 'SELECT, INSERT, UPDATE, DELETE'),
  ('normalize', 'fm.metric_series', 'SELECT, INSERT, UPDATE, DELETE'),
  ('normalize', 'fm.readings', 'SELECT, INSERT, UPDATE'),
  ('normalize', 'fm.covered_hours', 'SELECT, INSERT, DELETE'),
  ('normalize', 'fm.outbox', 'SELECT, INSERT, UPDATE, DELETE'),
  ('normalize', 'fm.horizons', 'SELECT, INSERT, UPDATE'),
  ('normalize', 'fm.erasures', 'SELECT, INSERT, UPDATE'),
  ('normalize', 'fm.jobs', 'SELECT, UPDATE'),
  ('normalize', 'fm.ensure_partition(date)', 'EXECUTE'),
  ('normalize', 'fm.drop_expired_partitions()', 'EXECUTE'),
  ('normalize', 'fm.delete_tenant(integer)', 'EXECUTE'),
  ('sanitize', 'fm.erasures', 'SELECT'),
  ('console', 'fm.jobs', 'SELECT, INSERT');
