-- The owner makes a role for each service and tenant, and is no superuser.
\getenv password POSTGRES_OWNER_PASSWORD
CREATE ROLE fleetmeter LOGIN CREATEROLE PASSWORD :'password';
CREATE DATABASE fleetmeter OWNER fleetmeter;
