import {
  chargebackCsv,
  EventsQuery,
  findSession,
  listEvents,
  listSessions,
  queryUsage,
  readDimensions,
  reconcile,
  ReconciliationQuery,
  SessionsQuery,
  UsageQuery,
  UsageReport,
} from '@fleetmeter/reporting';
import { Controller } from '@nestjs/common';
import { z } from 'zod';
import { route, Route, type Call } from '../api/route.js';
import { rowsOf } from '../api/schemas.js';
import { withUserIds } from './user-filter.js';
import { pageOfView, viewRow } from './view-schemas.js';

const usage = route({
  method: 'GET',
  path: '/api/tenants/:tenant/usage',
  access: 'read',
  summary: 'Sum tokens and cost, grouped and filtered',
  query: UsageQuery.extend({
    format: z.enum(['json', 'csv']).default('json').describe('CSV is always grouped by billing too.'),
  }),
  response: UsageReport,
});

const events = route({
  method: 'GET',
  path: '/api/tenants/:tenant/events',
  access: 'read',
  summary: 'List events, each action once',
  query: EventsQuery,
  response: pageOfView('events'),
});

const sessions = route({
  method: 'GET',
  path: '/api/tenants/:tenant/sessions',
  access: 'read',
  summary: 'List the sessions active in a range, the latest or costliest first',
  query: SessionsQuery,
  response: pageOfView('sessions'),
});

const session = route({
  method: 'GET',
  path: '/api/tenants/:tenant/sessions/:id',
  access: 'read',
  summary: 'Show a session, with its usage by model and what each source reported',
  params: z.object({ id: z.string() }),
  response: viewRow('sessions').extend({
    usage: UsageReport.shape.rows,
    sources: z.array(viewRow('reconciliation')),
  }),
});

const reconciliation = route({
  method: 'GET',
  path: '/api/tenants/:tenant/reconciliation',
  access: 'read',
  summary: 'Show where the sources of usage disagree',
  query: ReconciliationQuery,
  response: rowsOf(viewRow('reconciliation')).extend({
    sources: z.array(z.looseObject({ agent: z.string(), source: z.string() })),
  }),
});

@Controller()
export class UsageController {
  @Route(usage)
  async usage(call: Call<typeof usage>) {
    const { asTenant, tenant, reply } = call;
    const query = await withUserIds(call);
    if (query.format === 'json') return queryUsage(asTenant, tenant.settings.time_zone, query);
    const by = readDimensions([...query.by, 'billing']);
    const report = await queryUsage(asTenant, tenant.settings.time_zone, { ...query, by });
    reply.type('text/csv; charset=utf-8');
    return chargebackCsv(report, by);
  }

  @Route(events)
  async events(call: Call<typeof events>) {
    return listEvents(call.asTenant, call.tenant.settings.time_zone, await withUserIds(call));
  }

  @Route(sessions)
  async sessions(call: Call<typeof sessions>) {
    return listSessions(call.asTenant, call.tenant.settings.time_zone, await withUserIds(call));
  }

  @Route(session)
  session({ asTenant, tenant, params }: Call<typeof session>) {
    return findSession(asTenant, tenant.settings.time_zone, params.id);
  }

  @Route(reconciliation)
  reconciliation({ asTenant, tenant, query }: Call<typeof reconciliation>) {
    return reconcile(asTenant, tenant.settings.time_zone, query);
  }
}
