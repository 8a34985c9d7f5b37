import type { Attributes, TelemetryRecord } from '@fleetmeter/otlp';
import { DERIVED_PREFIX } from './adapter.js';
import { AGENT_NAME_KEYS, SESSION_KEYS, USER_KEYS } from './common.js';
import type { Fields } from './fields.js';

type Tree = Record<string, unknown>;

const IN_COLUMNS = new Set([
  ...AGENT_NAME_KEYS,
  ...SESSION_KEYS,
  ...USER_KEYS,
  'service.version',
  'service.instance.id',
  'event.timestamp',
]);
const KEPT_THOUGH_READ = /^gen_ai\.(?:request|response|agent|operation|tool)\./;
const INDEXED_MESSAGE = /^gen_ai\.(prompt|completion)\.(\d{1,4})\.(content|role)$/;
const MAX_DEPTH = 6;
/** Every event repeats its resource, so a large one would multiply a request's size by its records. */
const INHERITED_CHARACTERS = 2048;

/** Keys are senders' text, so a branch inherits nothing. */
class Branch {
  [key: string]: unknown;
}
Object.setPrototypeOf(Branch.prototype, null);
Reflect.deleteProperty(Branch.prototype, 'constructor');

/** A value that stands where a branch is needed moves under `value`. */
function place(tree: Tree, path: string[], value: unknown): void {
  const [step = '', ...rest] = path;
  const present = tree[step];
  if (rest.length === 0) {
    if (present instanceof Branch) present.value = value;
    else tree[step] = value;
    return;
  }
  const branch = present instanceof Branch ? present : new Branch();
  if (present !== branch && present !== undefined) branch.value = present;
  tree[step] = branch;
  place(branch, rest.length > MAX_DEPTH ? [rest.join('.')] : rest, value);
}

const hasColumn = (key: string, labels: string[]) =>
  IN_COLUMNS.has(key) || key.startsWith(DERIVED_PREFIX) || labels.includes(key);

/** As much of a resource as each of its events keeps among its attributes. */
export function inheritable(resource: Attributes, labels: string[], onLeftOut: () => void): Attributes {
  const kept = Object.create(null) as Attributes;
  let room = INHERITED_CHARACTERS;
  for (const key in resource) {
    if (hasColumn(key, labels)) continue;
    const value = resource[key];
    const size = key.length + (typeof value === 'string' ? value : JSON.stringify(value ?? null)).length;
    if (size > room) {
      onLeftOut();
    } else {
      kept[key] = value;
      room -= size;
    }
  }
  return kept;
}

/** The attributes that no column holds, with those of the GenAI conventions nested under `gen_ai`. */
export function leftovers(
  record: TelemetryRecord,
  inherited: Attributes,
  fields: Fields,
  labels: string[],
): Tree | undefined {
  const tree = new Branch();
  const messages: Partial<Record<'input' | 'output', Tree[]>> = {};

  const add = (attributes: Attributes): void => {
    for (const key in attributes) {
      if (hasColumn(key, labels)) continue;
      if (attributes[key] === '' || attributes[key] === null) continue;
      const isConvention = key.startsWith('gen_ai.');
      if (isConvention ? key.startsWith('gen_ai.usage.') : key === 'gen_ai') continue;
      if (fields.wasRead(key) && !(isConvention && KEPT_THOUGH_READ.test(key))) continue;
      const indexed = isConvention ? INDEXED_MESSAGE.exec(key) : null;
      if (indexed) {
        const list = (messages[indexed[1] === 'prompt' ? 'input' : 'output'] ??= []);
        (list[Number(indexed[2])] ??= {})[indexed[3] ?? ''] = attributes[key];
      } else if (isConvention) place(tree, key.split('.'), attributes[key]);
      else tree[key] = attributes[key];
    }
  };
  add(inherited);
  add(record.attributes);

  for (const [side, list] of Object.entries(messages)) place(tree, ['gen_ai', side, 'messages'], Object.values(list));
  return Object.keys(tree).length > 0 ? tree : undefined;
}
