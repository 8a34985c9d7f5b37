CREATE TABLE fm.people (
  tenant_id integer NOT NULL REFERENCES fm.tenants ON DELETE CASCADE,
  -- A pseudonym.
  user_id text NOT NULL,
  team text,
  display_name text,
  PRIMARY KEY (tenant_id, user_id)
);

INSERT INTO fm.rights VALUES
  ('tenant', 'fm.people', 'SELECT'),
  ('normalize', 'fm.people', 'SELECT, DELETE'),
  ('console', 'fm.people', 'SELECT, INSERT, UPDATE, DELETE');
