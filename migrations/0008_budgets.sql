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
  created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX budgets_by_holder ON fm.budgets (tenant_id, scope, period, lower(team), user_id) NULLS NOT DISTINCT;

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

-- A tenant's role may read its time zone, and none of its other settings.
ALTER TABLE fm.tenants ADD time_zone text NOT NULL GENERATED ALWAYS AS (coalesce(settings ->> 'time_zone', 'UTC')) STORED;
UPDATE fm.rights SET privileges = privileges || ', SELECT (time_zone)' WHERE (grantee, object) = ('tenant', 'fm.tenants');

-- A row for each daily or monthly budget and whomever it holds for. It runs with its caller's rights.
CREATE FUNCTION fm.budget_status(tenant integer, today date, periods text[])
RETURNS TABLE (
  budget_id integer, scope text, team text, user_id text, period text, period_start date, period_end date,
  amount_usd numeric, thresholds integer[], spent_usd numeric, unpriced_calls bigint,
  forecast_usd numeric, forecast_passed_on date, forecast_basis_days integer)
LANGUAGE sql STABLE AS $$
  WITH calendar AS (
    SELECT date_trunc('month', today::timestamp)::date AS month_start,
      (date_trunc('month', today::timestamp) + interval '1 month - 1 day')::date AS month_end,
      -- The pace is that of the last seven whole days, which takes in a weekend, or of as many as the tenant has.
      least(7, greatest(0, today - (SELECT min(day) FROM fm.usage_daily WHERE tenant_id = tenant))) AS basis_days
  ), limits AS (
    SELECT b.*, CASE WHEN b.scope = 'tenant' THEN '' ELSE coalesce(b.team, b.user_id) END AS subject
    FROM fm.budgets b WHERE b.tenant_id = tenant AND b.period = ANY (periods)
  ), kinds AS (
    SELECT DISTINCT l.scope, l.period FROM limits l
  ), spenders AS MATERIALIZED (
    SELECT u.team, u.user_id, u.notional,
      sum(u.cost_usd) FILTER (WHERE u.day = today) AS today_usd,
      sum(u.cost_usd) FILTER (WHERE u.day >= (SELECT month_start FROM calendar)) AS month_usd,
      sum(u.cost_usd) FILTER (WHERE u.day BETWEEN today - 7 AND today - 1) AS basis_usd,
      sum(u.unpriced_calls) FILTER (WHERE u.day = today) AS today_unpriced,
      sum(u.unpriced_calls) FILTER (WHERE u.day >= (SELECT month_start FROM calendar)) AS month_unpriced
    FROM fm.usage_daily u
    WHERE u.tenant_id = tenant AND u.entries > 0 AND EXISTS (SELECT FROM kinds) AND u.day BETWEEN (
      SELECT CASE WHEN EXISTS (SELECT FROM kinds k WHERE k.period = 'month')
        THEN least(month_start, today - 7) ELSE today END FROM calendar) AND today
    GROUP BY u.user_id, u.team, u.notional
  ), spend AS (
    SELECT k.scope, k.period,
      CASE k.scope WHEN 'team' THEN coalesce(named.team, s.team) WHEN 'user' THEN s.user_id ELSE '' END AS subject,
      s.notional, s.today_usd, s.basis_usd,
      CASE k.period WHEN 'day' THEN s.today_usd ELSE s.month_usd END AS spent_usd,
      CASE k.period WHEN 'day' THEN s.today_unpriced ELSE s.month_unpriced END AS unpriced_calls
    FROM spenders s CROSS JOIN kinds k
    -- Senders spell a team's name as they like, and a budget that missed their spelling would never alert.
    LEFT JOIN limits named ON (named.scope, named.period, lower(named.team)) = (k.scope, k.period, lower(s.team))
  ), held AS (
    -- A full join keeps a budget with no spending, and cannot be planned as a loop over 50,000 people.
    SELECT coalesce(own.id, shared.id) AS id, subject, s.today_usd, s.basis_usd, s.spent_usd, s.unpriced_calls,
      coalesce(own.count_notional, shared.count_notional) OR NOT s.notional AS counts
    FROM (SELECT * FROM spend WHERE subject IS NOT NULL AND (spend.period = 'month' OR spend.today_usd IS NOT NULL)) s
    FULL JOIN (SELECT * FROM limits WHERE subject IS NOT NULL) own USING (scope, period, subject)
    LEFT JOIN (SELECT l.id, l.scope, l.period, l.count_notional FROM limits l WHERE subject IS NULL) shared
      USING (scope, period)
  ), summed AS (
    SELECT h.id, h.subject, coalesce(sum(h.spent_usd) FILTER (WHERE counts), 0) AS spent,
      coalesce(sum(h.today_usd) FILTER (WHERE counts), 0) AS today_usd,
      coalesce(sum(h.basis_usd) FILTER (WHERE counts), 0) AS basis_usd,
      coalesce(sum(h.unpriced_calls) FILTER (WHERE counts), 0)::bigint AS unpriced
    FROM held h WHERE h.id IS NOT NULL GROUP BY h.id, h.subject
  )
  SELECT b.id, b.scope, CASE WHEN b.scope = 'team' THEN s.subject END, CASE WHEN b.scope = 'user' THEN s.subject END,
    b.period, CASE b.period WHEN 'day' THEN today ELSE month_start END,
    CASE b.period WHEN 'day' THEN today ELSE month_end END,
    b.amount_usd, b.thresholds, s.spent, s.unpriced,
    CASE WHEN b.period = 'month' THEN round(by_month_end, 2) END,
    CASE WHEN b.period = 'month' AND s.spent < b.amount_usd AND by_month_end >= b.amount_usd
      THEN today + greatest(0, ceil((b.amount_usd - by_tonight) / pace))::integer END,
    CASE WHEN b.period = 'month' THEN basis_days END
  FROM summed s
  JOIN fm.budgets b ON b.id = s.id
  CROSS JOIN calendar
  CROSS JOIN LATERAL (SELECT CASE WHEN basis_days > 0 THEN s.basis_usd / basis_days ELSE s.today_usd END AS pace) p
  CROSS JOIN LATERAL (SELECT s.spent + greatest(pace - s.today_usd, 0) AS by_tonight) t
  CROSS JOIN LATERAL (SELECT by_tonight + pace * (month_end - today) AS by_month_end) m
$$;

CREATE VIEW fleetmeter.budget_status WITH (security_invoker) AS
SELECT t.name AS tenant, s.budget_id, s.scope, s.team, s.user_id, p.display_name AS user_name,
  s.period, s.period_start, s.period_end, s.amount_usd, s.thresholds, s.spent_usd,
  round(100 * s.spent_usd / s.amount_usd, 1) AS used_percent, s.unpriced_calls,
  s.forecast_usd, s.forecast_passed_on, s.forecast_basis_days,
  CASE WHEN s.spent_usd >= s.amount_usd THEN 'over' WHEN s.forecast_passed_on IS NOT NULL THEN 'at_risk' ELSE 'ok' END
    AS state
FROM fm.tenants t
CROSS JOIN fm.budget_status(t.id, (now() AT TIME ZONE t.time_zone)::date, ARRAY['day', 'month']) s
LEFT JOIN fm.people p ON (p.tenant_id, p.user_id) = (t.id, s.user_id);

CREATE VIEW fleetmeter.alerts WITH (security_invoker) AS
SELECT t.name AS tenant, a.id, a.created_at AS time, a.kind, a.scope, a.team, a.user_id, p.display_name AS user_name,
  a.session_id, a.period, a.period_start, a.threshold, a.amount_usd, a.spent_usd, a.message
FROM fm.alerts a
LEFT JOIN fm.tenants t ON t.id = a.tenant_id
LEFT JOIN fm.people p ON (p.tenant_id, p.user_id) = (a.tenant_id, a.user_id);

INSERT INTO fm.rights VALUES
  ('tenant', 'fleetmeter.budget_status', 'SELECT'),
  ('tenant', 'fleetmeter.alerts', 'SELECT'),
  ('tenant', 'fm.budget_status(integer, date, text[])', 'EXECUTE'),
  ('normalize', 'fm.budget_status(integer, date, text[])', 'EXECUTE'),
  ('tenant', 'fm.budgets', 'SELECT'),
  ('tenant', 'fm.alerts', 'SELECT'),
  ('console', 'fm.budgets', 'SELECT, INSERT, UPDATE, DELETE'),
  ('normalize', 'fm.budgets', 'SELECT, DELETE'),
  ('normalize', 'fm.alerts', 'SELECT, INSERT, DELETE'),
  ('export', 'fm.alerts', 'SELECT');
