import { homedir } from 'node:os';
import { ADAPTERS, resolveAgent, systemFolder, type Connector, type Target } from '@fleetmeter/agents';
import {
  changesFor,
  install,
  readReceipt,
  readReceipts,
  receiptPath,
  textOf,
  uninstall,
  type FileChange,
  type Outcome,
} from '@fleetmeter/connect';
import { packagePath, UserError } from '@fleetmeter/runtime';
import { join as shellJoin } from 'shlex';
import { findServer, keyFor, ownFolder, type ServerOptions } from './server.js';

export interface ConnectOptions extends ServerOptions {
  write?: boolean;
  remove?: boolean;
  fleet?: boolean;
  transcripts?: boolean;
  content?: boolean;
  hooks: boolean;
}

const AGENTS = ADAPTERS.filter((adapter) => adapter.connector).map((adapter) => adapter.id);

function findConnector(name: string, options: ConnectOptions): { agent: string; connector: Connector } {
  const { id: agent, connector } = resolveAgent(name).adapter;
  if (!connector) throw new UserError(`"${name}" is not one of ${AGENTS.join(', ')}`);
  if (options.transcripts && !connector.transcripts) throw new UserError(`${agent} has no transcripts to meter`);
  if ([options.user, options.team].some((label) => label?.trim() === ''))
    throw new UserError('--user or --team is empty');
  if (options.fleet && options.user) throw new UserError("--user would make the whole fleet's data one person's");
  if (options.fleet && options.write && !connector.managed) {
    throw new UserError(`${agent} has no managed settings: push what --fleet prints to each user's home folder`);
  }
  return { agent, connector };
}

function targetOf(agent: string, connector: Connector, url: string, key: string, options: ConnectOptions): Target {
  const { fleet = false, content = false, hooks, user, team } = options;
  const { platform } = process;
  const folder = fleet ? systemFolder({ platform }, 'fleetmeter') : ownFolder();
  const headerFile = `${folder}/${agent}.header`;
  // Hooks may run without the user's PATH, but on a fleet's machines this install's path means nothing.
  const program = fleet ? ['fleetmeter'] : [process.execPath, packagePath('bin/fleetmeter.js')];
  const labels = [...(user ? ['--user', user] : []), ...(team ? ['--team', team] : [])];
  const meter = `${shellJoin([...program, 'meter', '--ingest-url', url, '--header-file', headerFile, ...labels])} || true`;
  return {
    ...{ url, key, fleet, content, hooks, folder, headerFile, platform },
    ...(connector.carriesLabels && { user, team }),
    ...(options.transcripts && { meter }),
    home: fleet ? '~' : homedir(),
    env: fleet ? {} : Object.fromEntries(Object.entries(process.env).filter(([, value]) => value)),
  };
}

/** A further agent takes the server and key of those before it. A fleet never takes one person's. */
async function connectionFor(agent: string, { carriesLabels }: Connector, file: string, options: ConnectOptions) {
  const earlier = readReceipt(file);
  const server = findServer(options, [
    ...(earlier ? [earlier] : []),
    ...(options.fleet ? [] : readReceipts(ownFolder())),
  ]);
  return { agent, url: server.url, ...(await keyFor(server, options, { name: agent, carriesLabels })) };
}

function describe({ path, result, backup, replaced }: Outcome): string {
  const lines = [`${result.padEnd(9)} ${path}`];
  if (backup) lines.push(`backup: ${backup}`);
  if (replaced.length > 0) lines.push(`replaced until --remove: ${replaced.join(', ')}`);
  return lines.join(`\n${' '.repeat(10)}`);
}

function printOutcomes(files: Outcome[], notes: string[], options: ConnectOptions): void {
  console.log(options.json ? JSON.stringify({ files, notes }, null, 2) : [...files.map(describe), ...notes].join('\n'));
}

/** Only the files' text goes to standard output, so that one file can be redirected. */
function printChanges(changes: FileChange[], notes: string[], options: ConnectOptions): void {
  const files = changes.map((change) => ({ path: change.path, merge: change.kind !== 'file', text: textOf(change) }));
  if (options.json) {
    console.log(JSON.stringify({ files, notes }, null, 2));
    return;
  }
  for (const { path, merge, text } of files) {
    console.error(`# ${merge ? 'Add to' : 'Save as'} ${path}`);
    console.log(text);
  }
  for (const note of notes) console.error(`# ${note}`);
}

export async function connect(name: string | undefined, options: ConnectOptions): Promise<void> {
  if (name === undefined) {
    if (options.write ?? options.remove) throw new UserError(`name an agent: ${AGENTS.join(', ')}`);
    console.log(options.json ? JSON.stringify(AGENTS) : AGENTS.join('\n'));
    return;
  }
  const { agent, connector } = findConnector(name, options);
  const fleet = options.fleet ?? false;
  const file = receiptPath(ownFolder(), agent, fleet);
  if (options.remove) {
    const outcomes = uninstall(file);
    const note = outcomes.length > 0 ? 'The key works until it is revoked.' : `Nothing was written for ${agent}.`;
    printOutcomes(outcomes, [note], options);
    return;
  }

  const connection = await connectionFor(agent, connector, file, options);
  const target = targetOf(agent, connector, connection.url, connection.key, options);
  const changes = changesFor(agent, connector, target);
  const notes = connector.notes?.(target) ?? [];
  if (fleet && /^https?:\/\/(localhost|127\.|\[::1\])/.test(target.url)) {
    notes.push(`Other machines cannot reach ${target.url}: give their address with --ingest-url.`);
  }
  if (!options.write) {
    printChanges(changes, notes, options);
    return;
  }
  notes.push(`Restart ${agent}. If nothing arrives, run "fleetmeter doctor".`);
  printOutcomes(install(file, connection, changes, fleet), notes, options);
}
