-- Random per tenant and sealed with the pseudonym keyring, so the server's secret can rotate and no pseudonym changes.
CREATE TABLE fm.hashing_keys (
  tenant_id integer PRIMARY KEY REFERENCES fm.tenants ON DELETE CASCADE,
  sealed bytea NOT NULL
);

CREATE TABLE fm.people (
  tenant_id integer NOT NULL REFERENCES fm.tenants ON DELETE CASCADE,
  -- A pseudonym.
  user_id text NOT NULL,
  team text,
  display_name text,
  PRIMARY KEY (tenant_id, user_id)
);

-- A key is revoked, never deleted: events and the audit log name it, and caches learn only of rows that changed.
CREATE TABLE fm.keys (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  tenant_id integer NOT NULL REFERENCES fm.tenants ON DELETE CASCADE,
  -- SHA-256 of 192 random bits, which need no slow hash.
  digest text NOT NULL UNIQUE,
  -- The key's first characters, to recognise it by.
  prefix text NOT NULL,
  scope text NOT NULL CHECK (scope IN ('ingest', 'read', 'admin')),
  name text,
  team text,
  -- A pseudonym.
  user_id text,
  flat_rate boolean NOT NULL DEFAULT false,
  created_at timestamptz NOT NULL DEFAULT now(),
  expires_at timestamptz,
  revoked_at timestamptz,
  replaced_by integer,
  last_used_at timestamptz,
  revision bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 80);
CREATE INDEX keys_by_tenant ON fm.keys (tenant_id, user_id);
CREATE INDEX keys_by_revision ON fm.keys (revision);

-- One row. Its lock makes writers take turns, so revisions commit in order and asking for "after N" misses none.
CREATE TABLE fm.key_revision (revision bigint PRIMARY KEY);
INSERT INTO fm.key_revision VALUES (0);

CREATE FUNCTION fm.revise_key() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF TG_LEVEL = 'STATEMENT' THEN
    UPDATE fm.key_revision SET revision = revision + 1;
    RETURN NULL;
  END IF;
  NEW.revision := (SELECT revision FROM fm.key_revision);
  RETURN NEW;
END $$;

CREATE TRIGGER take_turns BEFORE INSERT OR UPDATE OF scope, team, user_id, expires_at, revoked_at ON fm.keys
FOR EACH STATEMENT EXECUTE FUNCTION fm.revise_key();
CREATE TRIGGER revise BEFORE INSERT OR UPDATE OF scope, team, user_id, expires_at, revoked_at ON fm.keys
FOR EACH ROW EXECUTE FUNCTION fm.revise_key();

-- No role may change or delete a line.
CREATE TABLE fm.audit_log (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  -- Null for what concerns the whole install, and for the deletion of a tenant, whose own lines go with it.
  tenant_id integer REFERENCES fm.tenants ON DELETE CASCADE,
  time timestamptz NOT NULL DEFAULT now(),
  actor text NOT NULL CHECK (actor IN ('operator', 'key', 'database')),
  key_id integer,
  action text NOT NULL,
  details jsonb NOT NULL
);
CREATE INDEX audit_log_by_tenant ON fm.audit_log (tenant_id, id);

-- Gives the tenant's role a password, or with null takes it away. Either way its open sessions end.
CREATE FUNCTION fm.set_sql_login(tenant integer, new_verifier text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  role name := (SELECT role_name FROM fm.tenants WHERE id = tenant FOR NO KEY UPDATE);
BEGIN
  PERFORM fm.close_login(role);
  DELETE FROM fm.sql_logins WHERE tenant_id = tenant;
  IF new_verifier IS NULL THEN RETURN; END IF;
  INSERT INTO fm.sql_logins VALUES (tenant, new_verifier);
  PERFORM fm.open_login(role, new_verifier);
END $$;

INSERT INTO fm.rights VALUES
  ('sanitize', 'fm.hashing_keys', 'SELECT'),
  ('console', 'fm.hashing_keys', 'SELECT, INSERT, UPDATE'),
  ('tenant', 'fm.people', 'SELECT'),
  ('normalize', 'fm.people', 'SELECT, DELETE'),
  ('console', 'fm.people', 'SELECT, INSERT, UPDATE, DELETE'),
  ('ingest', 'fm.key_revision', 'SELECT'),
  ('ingest', 'fm.keys', 'SELECT, UPDATE (last_used_at)'),
  ('normalize', 'fm.keys', 'SELECT (id, tenant_id, user_id, flat_rate), UPDATE (name)'),
  ('console', 'fm.keys', 'SELECT, INSERT, UPDATE'),
  ('console', 'fm.set_sql_login(integer, text)', 'EXECUTE'),
  ('console', 'fm.end_sessions(name)', 'EXECUTE'),
  ('console', 'fm.erasures', 'SELECT'),
  ('console', 'fm.audit_log', 'SELECT, INSERT');
