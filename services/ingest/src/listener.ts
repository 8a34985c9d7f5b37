import { once } from 'node:events';
import type { Server } from 'node:net';
import type { Config } from '@fleetmeter/config';
import { messageOf, UserError } from '@fleetmeter/runtime';

export async function listen(
  server: Server,
  config: Config,
  setting: 'FLEETMETER_GRPC_PORT' | 'FLEETMETER_HTTP_PORT',
): Promise<void> {
  await once(server.listen(config[setting], config.FLEETMETER_HOST), 'listening').catch((error: unknown) => {
    throw new UserError(`ingest cannot use port ${config[setting]} (${messageOf(error)}); free it, or set ${setting}`);
  });
}

/** Spread, so that clients that came together do not all come back together. */
export const connectionAge = (config: Config): number =>
  Math.round(config.FLEETMETER_INGEST_CONNECTION_AGE_MS * (0.9 + Math.random() * 0.2));

/** The longest that a request can honestly take. A connection that outstays it once told to go is cut. */
export const graceMs = (config: Config): number =>
  config.FLEETMETER_INGEST_BODY_TIMEOUT_MS + 2 * config.FLEETMETER_INGEST_HOLD_MS;
