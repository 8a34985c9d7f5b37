import { AuditLine, listAudit } from '@fleetmeter/tenancy';
import { Controller } from '@nestjs/common';
import { z } from 'zod';
import { route, Route, type Call } from '../api/route.js';
import { rowsOf } from '../api/schemas.js';

const paged = {
  query: z.strictObject({
    limit: z.coerce.number().int().min(1).max(1000).default(100),
    after: z.coerce.number().int().positive().optional().describe('The `next` of the page before.'),
  }),
  response: rowsOf(AuditLine).extend({ next: z.int().nullable() }),
};

const ofTenant = route({
  method: 'GET',
  path: '/api/tenants/:tenant/audit',
  access: 'admin',
  summary: "A tenant's audit log, newest first",
  ...paged,
});

const ofInstall = route({
  method: 'GET',
  path: '/api/audit',
  access: 'operator',
  summary: 'The whole audit log, newest first',
  ...paged,
});

@Controller()
export class AuditController {
  @Route(ofTenant)
  ofTenant({ tenant, database, query }: Call<typeof ofTenant>) {
    return listAudit(database, tenant.id, query);
  }

  @Route(ofInstall)
  ofInstall({ database, query }: Call<typeof ofInstall>) {
    return listAudit(database, null, query);
  }
}
