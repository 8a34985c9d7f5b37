-- The opaque role names of deleted tenants. An archive is removed only on this evidence: a tenant that is merely
-- missing may mean a new or restored database, which is when the archive is needed most.
CREATE TABLE fm.deleted_tenants (role_name name PRIMARY KEY);

CREATE FUNCTION fm.remember_deleted_tenant() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  INSERT INTO fm.deleted_tenants VALUES (OLD.role_name) ON CONFLICT DO NOTHING;
  RETURN NULL;
END $$;

CREATE TRIGGER remember_deleted AFTER DELETE ON fm.tenants FOR EACH ROW EXECUTE FUNCTION fm.remember_deleted_tenant();

INSERT INTO fm.rights VALUES ('sanitize', 'fm.deleted_tenants', 'SELECT');
