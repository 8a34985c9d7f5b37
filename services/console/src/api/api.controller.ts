import { KeyRecord, listTenants } from '@fleetmeter/tenancy';
import { Controller } from '@nestjs/common';
import { z } from 'zod';
import { openApiDocument } from './openapi.js';
import { route, Route, ROUTES, type Call } from './route.js';

const whoami = route({
  method: 'GET',
  path: '/api/whoami',
  access: 'any',
  summary: 'Who the bearer is, and which tenants it reaches',
  response: z.object({
    scope: z.enum(['operator', 'admin', 'read', 'ingest']),
    tenants: z.array(z.string()),
    key: KeyRecord.nullable(),
  }),
});

const document = route({ method: 'GET', path: '/api/openapi.json', access: 'public', summary: 'The OpenAPI document' });

@Controller()
export class ApiController {
  private document: object | undefined;

  @Route(whoami)
  async whoami({ caller, database }: Call<typeof whoami>) {
    if (caller.kind === 'key') {
      return { scope: caller.key.scope, tenants: [caller.tenant.name], key: KeyRecord.parse(caller.key) };
    }
    return { scope: 'operator', tenants: (await listTenants(database)).map(({ name }) => name), key: null };
  }

  @Route(document)
  openApi() {
    return (this.document ??= openApiDocument(ROUTES));
  }
}
