import type { Sql } from '@fleetmeter/database';
import { UserError } from '@fleetmeter/runtime';
import { describeBudget, type Budget } from './budget.js';

export interface StoredBudget extends Budget {
  id: number;
}

const COLUMNS = 'scope, team, user_id, period, amount_usd, thresholds, count_notional';

export const listBudgets = (sql: Sql, tenantId: number): Promise<StoredBudget[]> =>
  sql.query(`SELECT id, ${COLUMNS} FROM fm.budgets WHERE tenant_id = $1 ORDER BY id`, [tenantId]);

/** Each takes the place of the one with the same scope, period, team and user. */
export const setBudgets = (sql: Sql, tenantId: number, budgets: Budget[]): Promise<StoredBudget[]> =>
  sql.query(
    `INSERT INTO fm.budgets (tenant_id, ${COLUMNS})
     SELECT $1, ${COLUMNS} FROM jsonb_populate_recordset(NULL::fm.budgets, $2::text::jsonb)
     ON CONFLICT (tenant_id, scope, period, team, user_id) DO UPDATE
     SET amount_usd = excluded.amount_usd, thresholds = excluded.thresholds, count_notional = excluded.count_notional
     RETURNING id, ${COLUMNS}`,
    [tenantId, JSON.stringify(budgets)],
  );

export const deleteBudgets = (sql: Sql, tenantId: number, ids: number[]): Promise<StoredBudget[]> =>
  sql.query(`DELETE FROM fm.budgets WHERE tenant_id = $1 AND id = ANY ($2::bigint[]) RETURNING id, ${COLUMNS}`, [
    tenantId,
    ids,
  ]);

const termsOf = ({ amount_usd, thresholds, count_notional }: Budget) =>
  `$${amount_usd}, alerts at ${thresholds.join('%, ')}%${count_notional ? ', notional usage included' : ''}`;

/** Makes the tenant's budgets exactly these, and says what that changed. */
export async function declareBudgets(sql: Sql, tenantId: number, budgets: Budget[]): Promise<string[]> {
  const left = new Map((await listBudgets(sql, tenantId)).map((budget) => [describeBudget(budget), budget]));
  const declared = new Set<string>();
  const changes: string[] = [];
  const changed: Budget[] = [];
  for (const budget of budgets) {
    const name = describeBudget(budget);
    if (declared.has(name)) throw new UserError(`the ${name} is declared twice`);
    declared.add(name);
    const before = left.get(name);
    left.delete(name);
    if (before && termsOf(before) === termsOf(budget)) continue;
    changed.push(budget);
    changes.push(`${before ? 'change' : 'add'} the ${name}: ${termsOf(budget)}`);
  }
  await setBudgets(sql, tenantId, changed);
  const removed = await deleteBudgets(
    sql,
    tenantId,
    [...left.values()].map(({ id }) => id),
  );
  return [...changes, ...removed.map((budget) => `remove the ${describeBudget(budget)}`)];
}
