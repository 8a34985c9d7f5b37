import type { IncomingMessage } from 'node:http';
import { SIGNALS } from '@fleetmeter/otlp';
import type { TenantCache } from '@fleetmeter/tenancy';
import { decodeArchive } from './archive-lines.js';
import { isCompressed } from './body.js';
import { within } from './deadline.js';
import { decodeHook, decodeOtlp, type Decoded } from './decoders.js';
import { requireIngestScope, type Intake } from './intake.js';
import { Refusal } from './refusal.js';

export const HOOKS = '/v1/hooks/';

export interface Route {
  method: 'GET' | 'POST';
  /** Gives the answer's JSON, or nothing for the empty answer. */
  handle(request: IncomingMessage): Promise<object | undefined>;
}

export type FindRoute = (path: string) => Route | undefined;

export function httpRoutes(intake: Intake, tenants: Pick<TenantCache, 'get'>, hookHoldMs: number): FindRoute {
  function accept<Result extends Decoded>(request: IncomingMessage, decode: (body: Buffer, type: string) => Result) {
    const { headers } = request;
    const contentType = headers['content-type'] ?? '';
    return intake.accept({
      transport: 'http',
      authorization: headers.authorization,
      contentType,
      declaredBytes: Number(headers['content-length']),
      stream: request,
      framingBytes: 0,
      unframe: (body) => ({ body, compressed: isCompressed(headers['content-encoding']) }),
      decode: (body) => decode(body, contentType),
    });
  }

  async function importArchive(request: IncomingMessage) {
    const { imported, records, skipped } = await accept(request, decodeArchive);
    return { imported, records, skipped_raw: skipped };
  }

  async function describeKey(request: IncomingMessage) {
    const key = await intake.authenticate(request.headers.authorization);
    requireIngestScope(key);
    const tenant = await tenants.get(key.tenantId).catch(() => {
      throw new Refusal('keys_unavailable', 'the key works, but its tenant cannot be read just now');
    });
    if (!tenant) throw new Refusal('wrong_key', "the key's tenant was deleted");
    return { tenant: tenant.name, key_id: key.id, team: key.team, user_bound: key.userId !== null, time: new Date() };
  }

  /** The agent stands still until it has the answer, so it is not kept for the whole hold. */
  const hook = (agent: string): Route => ({
    method: 'POST',
    async handle(request) {
      const accepted = accept(request, (body) => decodeHook(agent, body));
      await within(hookHoldMs, accepted, () => new Refusal('unavailable', `not yet stored after ${hookHoldMs} ms`));
      return undefined;
    },
  });

  const routes = new Map<string, Route>([
    ['/v1/archive', { method: 'POST', handle: importArchive }],
    ['/v1/key', { method: 'GET', handle: describeKey }],
  ]);
  for (const signal of SIGNALS) {
    routes.set(`/v1/${signal}`, {
      method: 'POST',
      handle: (request) => accept(request, (body, type) => decodeOtlp(signal, type, body)).then(() => undefined),
    });
  }

  return (path) => {
    if (!path.startsWith(HOOKS)) return routes.get(path);
    const agent = path.slice(HOOKS.length);
    return /^[\w.-]{1,64}$/.test(agent) ? hook(agent) : undefined;
  };
}
