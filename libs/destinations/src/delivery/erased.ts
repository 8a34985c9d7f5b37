import type { Sql } from '@fleetmeter/database';
import { erasureDigest } from '@fleetmeter/events';

/** The person's and the session's, as `fm.erasures` would name them. */
export const digestsOf = ({ user_id, session_id }: { user_id?: string | null; session_id?: string | null }) => ({
  user: user_id ? erasureDigest('user', user_id) : null,
  session: session_id ? erasureDigest('session', session_id) : null,
});

export type Digests = ReturnType<typeof digestsOf>;

/** Looks these up at once. The result says when a person or session was last erased: `-Infinity` for never. */
export async function loadErasures(sql: Sql, tenantId: number, all: Digests[]): Promise<(one: Digests) => number> {
  const digests = new Set(all.flatMap(({ user, session }) => [user ?? [], session ?? []].flat()));
  const rows = await sql.query<{ digest: string; erased_at: Date }>(
    'SELECT digest, erased_at FROM fm.erasures WHERE tenant_id = $1 AND digest = ANY ($2::text[])',
    [tenantId, [...digests]],
  );
  const times = new Map<string | null, number>(rows.map((row) => [row.digest, row.erased_at.getTime()]));
  return ({ user, session }) => Math.max(times.get(user) ?? -Infinity, times.get(session) ?? -Infinity);
}
