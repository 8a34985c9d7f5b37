import { homedir } from 'node:os';
import { join } from 'node:path';
import { listenerUrl, readConfig } from '@fleetmeter/config';
import { IngestClient, IngestError, readReceipts, type KeyInfo, type Receipt } from '@fleetmeter/connect';
import { UserError } from '@fleetmeter/runtime';
import { openApi, type ApiOptions } from '../api-command.js';

export interface ServerOptions extends ApiOptions {
  ingestUrl?: string;
  key?: string;
  user?: string;
  team?: string;
}

export interface Server {
  url: string;
  key?: string;
  /** The earlier connection that the key comes from. */
  receipt?: Receipt;
}

/** Holds the receipts of `connect`, and the files that hooks read. */
export const ownFolder = (): string => join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'fleetmeter');

function checkedUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new UserError('the ingest address must be a plain URL such as https://fleetmeter.example.com:4318');
  }
  return url.href.replace(/(\/v1\/(logs|metrics|traces))?\/*$/, '');
}

/** Flags, then the environment, then an earlier `connect`, then this machine. A kept key goes only to its own server. */
export function findServer(options: ServerOptions, receipts = readReceipts(ownFolder())): Server {
  const config = readConfig();
  const given = options.ingestUrl ?? config.FLEETMETER_INGEST_URL;
  const url = checkedUrl(given ?? receipts[0]?.url ?? listenerUrl(config, config.FLEETMETER_HTTP_PORT));
  const key = options.key?.trim() ?? config.FLEETMETER_INGEST_KEY;
  if (key !== undefined && !/^[\w.~+/=-]+$/.test(key)) throw new UserError('the key holds a character that no key has');
  const receipt = receipts.find((known) => known.url === url && (key === undefined || known.key === key));
  return { url, key: key ?? receipt?.key, receipt };
}

async function issueKey(options: ServerOptions, name: string, labels: Labels): Promise<string> {
  try {
    const api = await openApi(options);
    const body = { scope: 'ingest', name, ...labels };
    const { id, key } = await api.tenantCall<{ id: number; key: string }>('POST', '/keys', { body });
    console.error(`Issued ingest key ${id} of tenant ${await api.tenantName()}.`);
    return key;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const need =
      (labels.user ?? labels.team) === undefined
        ? 'Pass an ingest key with --key or FLEETMETER_INGEST_KEY'
        : 'Here --user and --team need a key that is bound to them. Pass such a key with --key instead of them';
    throw new UserError(`${need}, or let this command issue one, which failed: ${error.message}`);
  }
}

type Labels = Pick<ServerOptions, 'user' | 'team'>;

export interface Credentials extends Labels {
  key: string;
  /** What the server said of a key that was not issued just now. */
  info?: KeyInfo;
}

/** The key at hand if it works and is bound to `labels`, and otherwise a new one. */
export async function keyFor(
  server: Server,
  options: ServerOptions,
  name: string,
  labels: Labels,
): Promise<Credentials> {
  const { url, key, receipt } = server;
  if (key === undefined) return { key: await issueKey(options, name, labels), ...labels };

  const isGiven = key === (options.key?.trim() ?? readConfig().FLEETMETER_INGEST_KEY);
  const info = await new IngestClient(url, key).keyInfo().catch((error: unknown) => {
    if (!(error instanceof IngestError) || (!error.isTemporary && (isGiven || !error.isAboutKey))) throw error;
    if (error.isAboutKey) return null;
    console.error(`The key was not checked: ${error.message}`);
    return undefined;
  });
  const isOtherTenant = info && options.tenant !== undefined && options.tenant !== info.tenant;
  if (isOtherTenant && isGiven) throw new UserError(`the key belongs to tenant ${info.tenant}, not ${options.tenant}`);

  const bound = { user: receipt?.user, team: info?.team ?? receipt?.team };
  const wanted = { user: labels.user ?? bound.user, team: labels.team ?? bound.team };
  if (info !== null && !isOtherTenant && wanted.user === bound.user && wanted.team === bound.team) {
    return { key, info, ...bound };
  }
  return { key: await issueKey({ ...options, tenant: options.tenant ?? info?.tenant }, name, wanted), ...wanted };
}
