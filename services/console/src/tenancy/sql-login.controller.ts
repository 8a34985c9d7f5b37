import { UserError } from '@fleetmeter/runtime';
import { closeSqlLogin, endSqlSessions, openSqlLogin, SqlLogin, SqlPassword } from '@fleetmeter/tenancy';
import { Controller } from '@nestjs/common';
import { z } from 'zod';
import { route, Route, type Call } from '../api/route.js';

// Both are the operator's, since a login can put load on the database that all tenants share.
const open = route({
  method: 'POST',
  path: '/api/tenants/:tenant/sql-login',
  access: 'operator',
  summary: "Make the tenant's read-only Postgres login, or change its password",
  audit: 'sql_login.set',
  body: z.strictObject({ password: SqlPassword.optional().describe('By default a random one.') }),
  response: SqlLogin.extend({ host: z.string().describe('As the server reaches Postgres.'), port: z.int() }),
  status: 201,
});

const close = route({
  method: 'DELETE',
  path: '/api/tenants/:tenant/sql-login',
  access: 'operator',
  summary: "Take the tenant's Postgres login away, and end its sessions",
  audit: 'sql_login.revoke',
});

function addressIn(databaseUrl: string): { host: string; port: number } {
  const url = URL.parse(databaseUrl);
  return {
    host: url?.searchParams.get('host') ?? (url?.hostname || 'localhost'),
    port: Number(url?.searchParams.get('port') ?? url?.port) || 5432,
  };
}

@Controller()
export class SqlLoginController {
  @Route(open)
  async open({ tenant, body, config, database, change }: Call<typeof open>) {
    if (!config.DATABASE_URL) {
      throw new UserError('the embedded database takes no connections; a SQL login needs DATABASE_URL', 'conflict');
    }
    const login = await change((tx) => openSqlLogin(tx, tenant, body.password));
    await endSqlSessions(database, tenant);
    return { ...addressIn(config.DATABASE_URL), ...login };
  }

  @Route(close)
  async close({ tenant, database, change }: Call<typeof close>) {
    await change((tx) => closeSqlLogin(tx, tenant));
    await endSqlSessions(database, tenant);
  }
}
