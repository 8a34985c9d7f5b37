import { UserError } from '@fleetmeter/runtime';
import { z } from 'zod';
import type { Parameters } from './statement.js';

export const Text = z
  .string()
  .max(1000)
  .regex(/^[^\0]*$/, 'must not hold a NUL character');

/** A parameter that may be repeated. An empty one, as a form sends it, is not there. */
export const Repeated = z
  .union([Text, z.array(Text).max(100)])
  .optional()
  .transform((given) => [given ?? []].flat().filter(Boolean));

export const RANGE = {
  from: Text.optional().describe('A day, a month, an ISO 8601 time, or a length back from now such as 7d or 24h.'),
  to: Text.optional().describe('A day or month, which is included, or an ISO 8601 time, which is not.'),
};

const NAME_FILTERS = ['team', 'user', 'project', 'agent', 'model', 'provider', 'subagent'] as const;

const anyOf = (what: string) => Repeated.describe(`${what} Repeat it for any of several; (none) is the lack of one.`);

export const FILTERS = {
  team: anyOf('A team.'),
  user: anyOf('A pseudonym, a display name or, for an administrator, an e-mail.'),
  project: anyOf('A project.'),
  agent: anyOf('An agent.'),
  model: anyOf('A model.'),
  provider: anyOf('A provider.'),
  subagent: anyOf('A subagent.'),
  label: Repeated.describe('NAME=VALUE. Repeat it for any of several values, or for several labels at once.'),
};

export type Filters = Partial<Record<keyof typeof FILTERS, string[]>>;

const NONE = '(none)';

function labelValues(pairs: string[]): Map<string, string[]> {
  const values = new Map<string, string[]>();
  for (const pair of pairs) {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (name === undefined || value === undefined) throw new UserError(`Write the label "${pair}" as NAME=VALUE.`);
    values.set(name, [...(values.get(name) ?? []), value]);
  }
  return values;
}

/** Conditions on the columns that the views share. */
export function matching(filters: Filters, parameters: Parameters): string[] {
  const oneOf = (column: string, values: string[], ...alternatives: string[]) => {
    const list = parameters.add(values, 'text[]');
    const tests = [column, ...alternatives].map((name) => `${name} = ANY (${list})`);
    if (values.includes(NONE)) tests.push(column === 'project' ? "project = 'unknown'" : `${column} IS NULL`);
    return `(${tests.join(' OR ')})`;
  };
  const named = NAME_FILTERS.flatMap((name) => {
    const values = filters[name] ?? [];
    if (values.length === 0) return [];
    return name === 'user' ? oneOf('user_id', values, 'user_name') : oneOf(name, values);
  });
  const labelled = [...labelValues(filters.label ?? [])].map(([name, values]) =>
    oneOf(`labels ->> ${parameters.add(name, 'text')}`, values),
  );
  return [...named, ...labelled];
}
