-- A login that holds one service's role and nothing else. A role of that name that others made is never taken over.
CREATE FUNCTION fm.open_service_login(service text, verifier text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  login text := current_database() || '_' || service;
  mark text := 'Made by fleetmeter migrate';
BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('fleetmeter schema'));
  IF octet_length(login) > 63 THEN
    RAISE 'its name, %, would be over 63 bytes: give the database a shorter one', login;
  END IF;
  IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = login) THEN
    EXECUTE format('CREATE ROLE %1$I; COMMENT ON ROLE %1$I IS %2$L', login, mark);
  ELSIF shobj_description(quote_ident(login)::regrole, 'pg_authid') IS DISTINCT FROM mark THEN
    RAISE 'the role % exists, and Fleetmeter did not make it: drop or rename it', login;
  END IF;
  EXECUTE format('ALTER ROLE %I LOGIN PASSWORD %L', login, verifier);
  PERFORM fm.ensure_member(fm.role_name(service), login::name);
  IF NOT has_database_privilege(login::name, current_database(), 'CONNECT') THEN
    EXECUTE format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), login);
  END IF;
  RETURN login;
END $$;
