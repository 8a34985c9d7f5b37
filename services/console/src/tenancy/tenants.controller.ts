import { keyringFor } from '@fleetmeter/secrets';
import { createTenant, listTenants, TenantName, TenantSettings, type Tenant } from '@fleetmeter/tenancy';
import { Controller } from '@nestjs/common';
import { z } from 'zod';
import { route, Route, type Call } from '../api/route.js';
import { rowsOf } from '../api/schemas.js';

const ShownTenant = z.object({ id: z.int(), name: z.string(), settings: TenantSettings });
const shown = ({ id, name, settings }: Tenant) => ({ id, name, settings });

const create = route({
  method: 'POST',
  path: '/api/tenants',
  access: 'operator',
  summary: 'Create a tenant',
  audit: 'tenant.create',
  body: z.strictObject({ name: TenantName, settings: TenantSettings.optional() }),
  response: ShownTenant,
  status: 201,
});

const list = route({
  method: 'GET',
  path: '/api/tenants',
  access: 'operator',
  summary: 'List the tenants',
  response: rowsOf(ShownTenant),
});

@Controller()
export class TenantsController {
  @Route(create)
  create({ body, config, change, note }: Call<typeof create>) {
    return change(async (tx) => {
      const tenant = await createTenant(tx, keyringFor(config, 'pseudonym'), body.name, body.settings);
      note({ name: tenant.name }, tenant.id);
      return shown(tenant);
    });
  }

  @Route(list)
  async list({ database }: Call<typeof list>) {
    return { rows: (await listTenants(database)).map(shown) };
  }
}
