import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Sql } from '@fleetmeter/database';
import { PermanentError, UserError } from '@fleetmeter/runtime';
import type { Keyring } from '@fleetmeter/secrets';
import { SECRET_PREFIX, signalsOf, type DestinationSpec } from './spec.js';
import { fromStored, toStored, type StoredDestination } from './stored.js';

const MAX_DESTINATIONS = 20;

export interface DestinationChange {
  name: string;
  change: 'created' | 'updated' | 'removed';
}

const newSecret = () => SECRET_PREFIX + randomBytes(32).toString('base64');

async function lockDestinations(tx: Sql, tenantId: number): Promise<StoredDestination[]> {
  await tx.query(`SELECT pg_advisory_xact_lock(hashtext('fleetmeter destinations'), $1)`, [tenantId]);
  return tx.query('SELECT tenant_id, name, settings, credentials FROM fm.destinations WHERE tenant_id = $1', [
    tenantId,
  ]);
}

function checkTogether(all: { mode?: string; directory?: unknown }[]): void {
  if (all.length > MAX_DESTINATIONS) throw new UserError(`a tenant has at most ${MAX_DESTINATIONS} destinations`);
  const directories = all
    .filter(({ mode }) => mode === 'textfile')
    .map(({ directory }) => (typeof directory === 'string' ? resolve(directory) : ''));
  if (new Set(directories).size < directories.length) {
    throw new UserError('the tenant already has a textfile destination in that directory', 'conflict');
  }
}

/** A lane that stays keeps its backlog, and is tried at once with the new settings. */
async function save(tx: Sql, tenantId: number, name: string, spec: DestinationSpec, keyring: Keyring): Promise<void> {
  const { settings, credentials } = toStored(tenantId, name, spec, keyring);
  await tx.query(
    `WITH saved AS (
       INSERT INTO fm.destinations (tenant_id, name, settings, credentials) VALUES ($1, $2, $3::text::jsonb, $4)
       ON CONFLICT (tenant_id, name) DO UPDATE SET settings = excluded.settings, credentials = excluded.credentials
       RETURNING id
     ), closed AS (
       DELETE FROM fm.lanes WHERE destination_id = (SELECT id FROM saved) AND signal <> ALL ($5::text[])
     )
     INSERT INTO fm.lanes (destination_id, signal) SELECT id, unnest($5::text[]) FROM saved
     ON CONFLICT (destination_id, signal) DO UPDATE SET due_at = now(), throttled = false`,
    [tenantId, name, JSON.stringify(settings), credentials, signalsOf(spec)],
  );
}

/** Call `checkDestination` first. A signing secret that had to be made is returned this once. */
export async function addDestination(
  tx: Sql,
  tenantId: number,
  spec: DestinationSpec,
  keyring: Keyring,
): Promise<{ name: string; signing_secret?: string }> {
  const existing = await lockDestinations(tx, tenantId);
  const taken = new Set(existing.map(({ name }) => name));
  const mode = spec.mode ?? 'off';
  let name = spec.name ?? mode;
  if (spec.name && taken.has(name)) throw new UserError(`there is already a destination named ${name}`, 'conflict');
  for (let number = 2; taken.has(name); number++) name = `${mode}-${number}`;
  checkTogether([...existing.map(({ settings }) => settings), spec]);
  const made = spec.mode === 'webhook' && !spec.signing_secret ? { signing_secret: newSecret() } : {};
  await save(tx, tenantId, name, { ...spec, ...made }, keyring);
  return { name, ...made };
}

export async function removeDestination(sql: Sql, tenantId: number, name: string): Promise<void> {
  const removed = await sql.query('DELETE FROM fm.destinations WHERE tenant_id = $1 AND name = $2 RETURNING id', [
    tenantId,
    name,
  ]);
  if (removed.length === 0) throw new UserError(`there is no destination named ${name}`, 'not_found');
}

/** Credentials whose key is gone are simply replaced. */
function readable(stored: StoredDestination | undefined, keyring: Keyring): DestinationSpec | undefined {
  try {
    return stored && fromStored(stored, keyring);
  } catch (error) {
    if (error instanceof PermanentError) return undefined;
    throw error;
  }
}

/** Makes the tenant's destinations exactly these, and says what changed. Call `checkDestination` on each first. */
export async function setDestinations(
  tx: Sql,
  tenantId: number,
  specs: DestinationSpec[],
  keyring: Keyring,
): Promise<DestinationChange[]> {
  const wanted = new Map(specs.map((spec) => [spec.name ?? spec.mode ?? 'off', spec]));
  if (wanted.size < specs.length) throw new UserError('give each destination of a tenant a name of its own');
  checkTogether(specs);
  const existing = await lockDestinations(tx, tenantId);
  const changes: DestinationChange[] = [];
  for (const { name } of existing.filter((stored) => !wanted.has(stored.name))) {
    await removeDestination(tx, tenantId, name);
    changes.push({ name, change: 'removed' });
  }
  for (const [name, given] of wanted) {
    const stored = existing.find((candidate) => candidate.name === name);
    const before = readable(stored, keyring);
    const keptSecret = before?.mode === 'webhook' ? before.signing_secret : undefined;
    const spec =
      given.mode === 'webhook'
        ? { ...given, signing_secret: given.signing_secret ?? keptSecret ?? newSecret() }
        : given;
    if (isDeepStrictEqual(before, fromStored(toStored(tenantId, name, spec, keyring), keyring))) continue;
    await save(tx, tenantId, name, spec, keyring);
    changes.push({ name, change: stored ? 'updated' : 'created' });
  }
  return changes;
}
