-- A tenant's own prices: either dollars per million tokens, or a discount on the list price.
CREATE TABLE fm.rates (
  tenant_id integer NOT NULL REFERENCES fm.tenants ON DELETE CASCADE,
  -- In both, `*` is any.
  model text NOT NULL,
  provider text NOT NULL,
  -- In the tenant's time zone.
  start_date date NOT NULL,
  input numeric,
  output numeric,
  cache_read numeric,
  cache_write numeric,
  cache_write_1h numeric,
  discount_percent numeric,
  PRIMARY KEY (tenant_id, model, provider, start_date),
  CHECK ((discount_percent IS NULL) = (input IS NOT NULL AND output IS NOT NULL))
);

INSERT INTO fm.rights VALUES
  ('tenant', 'fm.rates', 'SELECT'),
  ('normalize', 'fm.rates', 'SELECT'),
  ('console', 'fm.rates', 'SELECT, INSERT, UPDATE, DELETE');
