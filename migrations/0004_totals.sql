-- Totals of counted events, changed in the transaction that changes the events.
-- `key` is a digest of a row's dimensions; `entries` is how many events it sums, and may fall back to 0.

CREATE TABLE fm.usage_daily (
  tenant_id integer NOT NULL,
  day date NOT NULL,
  key uuid NOT NULL,
  agent text NOT NULL,
  model text,
  provider text,
  team text,
  user_id text,
  project text,
  labels jsonb,
  subagent text,
  unpriced boolean NOT NULL,
  is_estimate boolean NOT NULL,
  notional boolean NOT NULL,
  price_table_version text,
  entries bigint NOT NULL,
  calls bigint NOT NULL,
  errors bigint NOT NULL,
  rate_limited bigint NOT NULL,
  retries bigint NOT NULL,
  timed_calls bigint NOT NULL,
  slow_calls bigint NOT NULL,
  duration_ms bigint NOT NULL,
  input_tokens bigint NOT NULL,
  cache_read_tokens bigint NOT NULL,
  cache_write_tokens bigint NOT NULL,
  output_tokens bigint NOT NULL,
  reasoning_tokens bigint NOT NULL,
  -- How many entries have each cost, so that a sum of none shows as null.
  priced bigint NOT NULL,
  reported bigint NOT NULL,
  computed bigint NOT NULL,
  unpriced_calls bigint NOT NULL,
  cost_usd numeric NOT NULL,
  reported_cost_usd numeric NOT NULL,
  computed_cost_usd numeric NOT NULL,
  input_cost_usd numeric NOT NULL,
  cache_read_cost_usd numeric NOT NULL,
  cache_write_cost_usd numeric NOT NULL,
  output_cost_usd numeric NOT NULL,
  reasoning_cost_usd numeric NOT NULL,
  cache_savings_usd numeric NOT NULL
) WITH (fillfactor = 80);

CREATE TABLE fm.usage_hourly (LIKE fm.usage_daily) WITH (fillfactor = 80);
ALTER TABLE fm.usage_hourly RENAME day TO hour;
ALTER TABLE fm.usage_hourly ALTER hour TYPE timestamptz;
ALTER TABLE fm.usage_hourly ADD PRIMARY KEY (tenant_id, hour, key);
ALTER TABLE fm.usage_daily ADD PRIMARY KEY (tenant_id, day, key);

CREATE TABLE fm.activity_daily (
  tenant_id integer NOT NULL,
  day date NOT NULL,
  key uuid NOT NULL,
  agent text NOT NULL,
  team text,
  user_id text,
  project text,
  entries bigint NOT NULL,
  prompts bigint NOT NULL,
  tool_calls bigint NOT NULL,
  tool_failures bigint NOT NULL,
  lines_added bigint NOT NULL,
  lines_removed bigint NOT NULL,
  commits bigint NOT NULL,
  pull_requests bigint NOT NULL,
  edits_accepted bigint NOT NULL,
  edits_rejected bigint NOT NULL,
  active_ms bigint NOT NULL,
  PRIMARY KEY (tenant_id, day, key)
) WITH (fillfactor = 80);

CREATE TABLE fm.tools_daily (
  tenant_id integer NOT NULL,
  day date NOT NULL,
  key uuid NOT NULL,
  agent text NOT NULL,
  team text,
  tool_name text,
  mcp_server text,
  entries bigint NOT NULL,
  runs bigint NOT NULL,
  failures bigint NOT NULL,
  timed_runs bigint NOT NULL,
  duration_ms bigint NOT NULL,
  allowed bigint NOT NULL,
  allowed_automatically bigint NOT NULL,
  denied bigint NOT NULL,
  PRIMARY KEY (tenant_id, day, key)
) WITH (fillfactor = 80);

-- Metrics that name no session, counted or not, to hold against the better sources of the same day.
CREATE TABLE fm.loose_metrics_daily (
  tenant_id integer NOT NULL,
  day date NOT NULL,
  key uuid NOT NULL,
  agent text NOT NULL,
  entries bigint NOT NULL,
  tokens bigint NOT NULL,
  PRIMARY KEY (tenant_id, day, key)
) WITH (fillfactor = 80);

INSERT INTO fm.rights
SELECT grantee, 'fm.' || name, privileges
FROM unnest(ARRAY['usage_daily', 'usage_hourly', 'activity_daily', 'tools_daily', 'loose_metrics_daily']) AS name,
  (VALUES ('tenant', 'SELECT'), ('normalize', 'SELECT, INSERT, UPDATE, DELETE')) AS granted (grantee, privileges);
