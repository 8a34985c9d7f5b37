-- Tables live in `fm` and are free to change. `fleetmeter` holds the documented views.
CREATE SCHEMA fleetmeter;

-- Roles are cluster-wide and visible to all, so their names are opaque and prefixed per install.
DO $$ BEGIN
  EXECUTE format(
    'CREATE FUNCTION fm.role_name(suffix text) RETURNS text LANGUAGE sql IMMUTABLE RETURN %L || suffix',
    'fm_' || left(gen_random_uuid()::text, 8) || '_');
END $$;

-- Who may do what. Dumps hold no roles, so grants and policies are made from this table at every start.
CREATE TABLE fm.rights (
  grantee text NOT NULL CHECK (grantee IN ('ingest', 'sanitize', 'normalize', 'export', 'console', 'tenant')),
  -- A table, a view, or a function with its argument types.
  object text NOT NULL,
  privileges text NOT NULL,
  PRIMARY KEY (grantee, object)
);

CREATE TABLE fm.tenants (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  name text NOT NULL,
  role_name name NOT NULL UNIQUE DEFAULT fm.role_name('t_' || left(md5(gen_random_uuid()::text), 16)),
  settings jsonb NOT NULL DEFAULT '{}',
  created_at timestamptz NOT NULL DEFAULT now()
);

-- On an expression, which a tenant's query cannot use: EXPLAIN ANALYZE counts what an index finds before any policy.
CREATE UNIQUE INDEX tenants_by_name ON fm.tenants (lower(name));

-- Kept here too, so that a tenant's SQL login outlives a restore onto another cluster.
CREATE TABLE fm.sql_logins (
  tenant_id integer PRIMARY KEY REFERENCES fm.tenants ON DELETE CASCADE,
  scram_verifier text NOT NULL
);

CREATE FUNCTION fm.ensure_role(role name, options text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = role) THEN
    EXECUTE format('CREATE ROLE %I NOLOGIN %s', role, options);
  END IF;
END $$;

-- From Postgres 16 a role's creator is a member that may not yet SET ROLE to it.
CREATE FUNCTION fm.ensure_member(role name, member name) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF NOT pg_has_role(member, role,
    CASE WHEN current_setting('server_version_num')::int < 160000 THEN 'MEMBER' ELSE 'SET' END)
  THEN
    EXECUTE format('GRANT %I TO %I', role, member);
  END IF;
END $$;

CREATE FUNCTION fm.ensure_tenant_role(role name) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM fm.ensure_role(role, 'INHERIT');
  PERFORM fm.ensure_member(fm.role_name('tenant'), role);
  PERFORM fm.ensure_member(role, fm.role_name('console'));
END $$;

CREATE FUNCTION fm.open_login(role name, verifier text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  -- Ending a role's sessions and dropping what it owns takes its privileges, not just membership.
  IF NOT pg_has_role(role, 'USAGE') THEN EXECUTE format('GRANT %I TO %I', role, current_user); END IF;
  IF NOT has_database_privilege(role, current_database(), 'CONNECT') THEN
    EXECUTE format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), fm.role_name('tenant'));
  END IF;
  EXECUTE format('ALTER ROLE %I LOGIN CONNECTION LIMIT 30 PASSWORD %L', role, verifier);
  -- Defaults against accidents. A session can change them; what confines it is its rights.
  EXECUTE format($sql$
    ALTER ROLE %1$I SET search_path = fleetmeter;
    ALTER ROLE %1$I SET timezone = 'UTC';
    ALTER ROLE %1$I SET default_transaction_read_only = on;
    ALTER ROLE %1$I SET statement_timeout = '60s';
    ALTER ROLE %1$I SET idle_in_transaction_session_timeout = '60s';
    ALTER ROLE %1$I SET jit = off$sql$, role);
END $$;

CREATE FUNCTION fm.end_sessions(role name) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  SELECT pg_terminate_backend(pid) FROM pg_stat_activity
  WHERE usename = role AND starts_with(role, fm.role_name('t_'));
$$;

CREATE FUNCTION fm.close_login(role name) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = role AND rolcanlogin) THEN RETURN; END IF;
  PERFORM fm.end_sessions(role);
  EXECUTE format('ALTER ROLE %I NOLOGIN PASSWORD NULL', role);
  -- Any login can make large objects and temporary tables.
  EXECUTE format('DROP OWNED BY %I', role);
END $$;

CREATE FUNCTION fm.follow_tenant_role() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF TG_OP = 'INSERT' THEN
    PERFORM fm.ensure_tenant_role(NEW.role_name);
    RETURN NULL;
  END IF;
  PERFORM fm.close_login(OLD.role_name);
  BEGIN
    EXECUTE format('DROP ROLE IF EXISTS %I', OLD.role_name);
  EXCEPTION WHEN dependent_objects_still_exist THEN
    RAISE WARNING 'role % owns something in another database, so it stays, with no login and no tenant', OLD.role_name;
  END;
  RETURN NULL;
END $$;

CREATE TRIGGER follow_tenant_role AFTER INSERT OR DELETE ON fm.tenants
FOR EACH ROW EXECUTE FUNCTION fm.follow_tenant_role();

-- A tenant's role sees the rows of the tenant that it belongs to. The policy follows the role, which SQL cannot forge.
CREATE FUNCTION fm.ensure_policy(target regclass, grantee text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  role oid := fm.role_name(grantee)::regrole;
BEGIN
  IF EXISTS (SELECT FROM pg_policy WHERE polrelid = target AND polname = grantee AND polroles = ARRAY[role]) THEN
    RETURN;
  END IF;
  EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', target);
  EXECUTE format('DROP POLICY IF EXISTS %I ON %s', grantee, target);
  EXECUTE format('CREATE POLICY %I ON %s TO %I USING (%s)', grantee, target, fm.role_name(grantee), CASE
    WHEN grantee <> 'tenant' THEN 'true'
    WHEN target = 'fm.tenants'::regclass THEN 'role_name = current_user'
    ELSE 'tenant_id = (SELECT id FROM fm.tenants WHERE role_name = current_user)'
  END);
END $$;

-- The planner's estimates, which EXPLAIN shows to anyone, tell a column's common values whatever the policy. So free
-- text gets no statistics. Closed sets keep theirs, and so do the opaque ids by which rows are looked up.
CREATE FUNCTION fm.hide_statistics(target regclass) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  hidden name;
BEGIN
  FOR hidden IN
    SELECT attname FROM pg_attribute
    WHERE attrelid = target AND atttypid = 'text'::regtype AND attstattarget IS DISTINCT FROM 0
      AND attname NOT IN ('action', 'category', 'source', 'kind', 'scope', 'period', 'user_id')
      AND (target::oid, attname) IS DISTINCT FROM (to_regclass('fm.streams')::oid, 'name')
  LOOP
    EXECUTE format('ALTER TABLE %s ALTER %I SET STATISTICS 0', target, hidden);
  END LOOP;
END $$;

CREATE FUNCTION fm.reconcile_roles() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  suffix text;
  role name;
  granted fm.rights;
  partition regclass;
BEGIN
  REVOKE ALL ON ALL FUNCTIONS IN SCHEMA fm, fleetmeter FROM PUBLIC;
  GRANT EXECUTE ON FUNCTION fm.role_name(text) TO PUBLIC;

  FOREACH suffix IN ARRAY ARRAY['ingest', 'sanitize', 'normalize', 'export', 'console', 'tenant'] LOOP
    role := fm.role_name(suffix);
    -- The console may become any tenant's role, but holds none of their rights as itself.
    PERFORM fm.ensure_role(role, 'NOINHERIT');
    IF suffix <> 'tenant' THEN PERFORM fm.ensure_member(role, current_user); END IF;
    EXECUTE format('GRANT USAGE ON SCHEMA fm, fleetmeter TO %I', role);
    EXECUTE format('REVOKE ALL ON ALL TABLES IN SCHEMA fm, fleetmeter FROM %I', role);
    EXECUTE format('REVOKE ALL ON ALL FUNCTIONS IN SCHEMA fm, fleetmeter FROM %I', role);
  END LOOP;

  FOR granted IN SELECT * FROM fm.rights LOOP
    role := fm.role_name(granted.grantee);
    IF granted.privileges = 'EXECUTE' THEN
      EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %I', granted.object::regprocedure, role);
      CONTINUE;
    END IF;
    EXECUTE format('GRANT %s ON %s TO %I', granted.privileges, granted.object::regclass, role);
    IF (SELECT relkind <> 'v' FROM pg_class WHERE oid = granted.object::regclass) THEN
      PERFORM fm.ensure_policy(granted.object::regclass, granted.grantee);
      IF granted.grantee = 'tenant' THEN PERFORM fm.hide_statistics(granted.object::regclass); END IF;
    END IF;
  END LOOP;

  -- COPY is refused under row-level security, so normalize copies straight into partitions. Nobody can read one.
  FOR partition IN SELECT inhrelid FROM pg_inherits WHERE inhparent = to_regclass('fm.events') LOOP
    EXECUTE format('GRANT INSERT ON %s TO %I', partition, fm.role_name('normalize'));
  END LOOP;

  PERFORM fm.ensure_tenant_role(role_name) FROM fm.tenants;
  PERFORM fm.open_login(role_name, scram_verifier)
  FROM fm.sql_logins JOIN fm.tenants ON id = tenant_id JOIN pg_roles ON rolname = role_name
  WHERE NOT rolcanlogin;
END $$;

INSERT INTO fm.rights VALUES
  ('tenant', 'fm.tenants', 'SELECT (id, name, role_name)'),
  ('ingest', 'fm.tenants', 'SELECT'),
  ('sanitize', 'fm.tenants', 'SELECT'),
  ('normalize', 'fm.tenants', 'SELECT'),
  ('export', 'fm.tenants', 'SELECT'),
  ('console', 'fm.tenants', 'SELECT, INSERT, UPDATE');
