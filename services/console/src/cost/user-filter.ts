import { UserError } from '@fleetmeter/runtime';
import type { Caller } from '../api/route.js';

interface Asker {
  caller: Caller;
  userIdOf: (person: string) => Promise<string>;
}

/** Turns an e-mail into its pseudonym. A read key may not, since it could then unmask anyone by guessing. */
export async function userFilter({ caller, userIdOf }: Asker, person: string): Promise<string> {
  if (!person.includes('@')) return person;
  if (caller.kind === 'key' && caller.key.scope !== 'admin') {
    throw new UserError(
      'finding a person by e-mail takes an admin key; give a pseudonym or a display name',
      'forbidden',
    );
  }
  return userIdOf(person);
}

export async function withUserIds<Query extends { user: string[] }>(call: Asker & { query: Query }): Promise<Query> {
  return { ...call.query, user: await Promise.all(call.query.user.map((person) => userFilter(call, person))) };
}
