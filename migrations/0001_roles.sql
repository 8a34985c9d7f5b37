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
  name text NOT NULL UNIQUE,
  role_name name NOT NULL UNIQUE DEFAULT fm.role_name('t_' || left(md5(gen_random_uuid()::text), 16)),
  settings jsonb NOT NULL DEFAULT '{}',
  created_at timestamptz NOT NULL DEFAULT now()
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

CREATE FUNCTION fm.follow_tenant_role() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF TG_OP = 'INSERT' THEN
    PERFORM fm.ensure_tenant_role(NEW.role_name);
  ELSE
    EXECUTE format('DROP ROLE IF EXISTS %I', OLD.role_name);
  END IF;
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
    END IF;
  END LOOP;

  -- COPY is refused under row-level security, so normalize copies straight into partitions. Nobody can read one.
  FOR partition IN SELECT inhrelid FROM pg_inherits WHERE inhparent = to_regclass('fm.events') LOOP
    EXECUTE format('GRANT INSERT ON %s TO %I', partition, fm.role_name('normalize'));
  END LOOP;

  PERFORM fm.ensure_tenant_role(role_name) FROM fm.tenants;
END $$;

INSERT INTO fm.rights VALUES
  ('tenant', 'fm.tenants', 'SELECT (id, name, role_name)'),
  ('ingest', 'fm.tenants', 'SELECT'),
  ('sanitize', 'fm.tenants', 'SELECT'),
  ('normalize', 'fm.tenants', 'SELECT'),
  ('export', 'fm.tenants', 'SELECT'),
  ('console', 'fm.tenants', 'SELECT, INSERT, UPDATE');
