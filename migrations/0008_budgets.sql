CREATE TABLE fm.budgets (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  tenant_id integer NOT NULL REFERENCES fm.tenants ON DELETE CASCADE,
  scope text NOT NULL CHECK (scope IN ('tenant', 'team', 'user', 'session')),
  -- Null in a team or user budget: it holds for each one that has no budget of its own.
  team text CHECK (team IS NULL OR scope = 'team'),
  -- A pseudonym.
  user_id text CHECK (user_id IS NULL OR scope = 'user'),
  period text NOT NULL CHECK (period IN ('day', 'month', 'session') AND (period = 'session') = (scope = 'session')),
  amount_usd numeric NOT NULL CHECK (amount_usd > 0),
  -- Percentages of the amount.
  thresholds integer[] NOT NULL,
  count_notional boolean NOT NULL,
  UNIQUE NULLS NOT DISTINCT (tenant_id, scope, period, team, user_id)
);

CREATE TABLE fm.alerts (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  tenant_id integer NOT NULL REFERENCES fm.tenants ON DELETE CASCADE,
  created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  kind text NOT NULL CHECK (kind IN ('threshold', 'forecast')),
  scope text NOT NULL,
  team text,
  user_id text,
  session_id text,
  period text NOT NULL,
  -- Null for a session.
  period_start date,
  threshold integer NOT NULL,
  amount_usd numeric NOT NULL,
  spent_usd numeric NOT NULL,
  message text NOT NULL,
  -- What was crossed, not by which budget row: this is what makes an alert fire once.
  subject text NOT NULL GENERATED ALWAYS AS (coalesce(session_id, user_id, team, '')) STORED,
  UNIQUE NULLS NOT DISTINCT (tenant_id, period, period_start, scope, subject, kind, amount_usd, threshold)
);
CREATE INDEX alerts_by_tenant ON fm.alerts (tenant_id, id);

INSERT INTO fm.rights VALUES
  ('tenant', 'fm.budgets', 'SELECT'),
  ('tenant', 'fm.alerts', 'SELECT'),
  ('console', 'fm.budgets', 'SELECT, INSERT, UPDATE, DELETE'),
  ('normalize', 'fm.budgets', 'SELECT, DELETE'),
  ('normalize', 'fm.alerts', 'SELECT, INSERT, DELETE'),
  ('export', 'fm.alerts', 'SELECT');
