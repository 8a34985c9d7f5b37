import {
  POINT_ATTRIBUTE,
  SERIES_ATTRIBUTE,
  SESSION_KEYS,
  USER_KEYS,
  type Hasher,
  type RawRecord,
} from '@fleetmeter/agents';
import type { Attributes } from '@fleetmeter/otlp';
import type { AttributeFilter } from './attribute-filter.js';
import type { AttributeList } from './attribute-list.js';
import { isScalar } from './scrubber.js';

// Events' ids derive from these, so they are fixed lists and not the tenant's labels, which may change.
const IDENTITIES = [...USER_KEYS, 'enduser.id', 'host.name'];
const PLACES = [
  ...['team', 'project', 'cost_center', 'department', 'deployment.environment.name'],
  ...['service.namespace', 'host.id', 'container.id', 'k8s.pod.name', 'process.pid'],
];

/** Points that name no session can be alike in all but whose they are, and the allowlist may drop what says so. */
export function seriesMark(point: RawRecord, filter: AttributeFilter, hash: Hasher): Attributes | undefined {
  if (SESSION_KEYS.some((key) => point.get(key))) return undefined;
  const parts = [
    ...IDENTITIES.map((key) => filter.treat('hash', key, point.get(key) ?? null)),
    ...PLACES.map((key) => point.get(key)),
  ].map((value) => (isScalar(value) ? String(value) : ''));
  return parts.some(Boolean) ? { [SERIES_ATTRIBUTE]: hash(JSON.stringify(parts)) } : undefined;
}

/**
 * Some SDKs give all series of a metric one start, so only their attributes tell them apart. The known agents' starts
 * differ, and they go without this mark: it would make a new series of one to which a gateway begins to add an attribute.
 */
export function pointMark(attributes: AttributeList, filter: AttributeFilter, hash: Hasher): Attributes {
  const values = attributes.byKey();
  const pairs = [...values.keys()].sort().map((key) => {
    const value = values.get(key) ?? null;
    return [key, IDENTITIES.includes(key) ? filter.treat('hash', key, value) : value];
  });
  return { [POINT_ATTRIBUTE]: hash(JSON.stringify(pairs)) };
}
