import { hash } from 'node:crypto';
import type { Sql } from '@fleetmeter/database';
import { compareText } from '@fleetmeter/runtime';
import type { LedgerEvent } from '../event.js';
import { DIMENSIONS, periodOf, periodText, ROLLUPS, type DimensionValue, type Rollup } from './rollups.js';

/** Which row of a rollup something adds to. */
export interface Cell {
  tenantId: number;
  /** A date, or an hour's time. */
  period: string | number;
  values: DimensionValue[];
}

/** Stored text has no NUL and is never empty, so equal texts mean equal values. */
const textOf = (values: DimensionValue[]) => values.join('\0');

function rowOf(rollup: Rollup, { tenantId, period, values }: Cell): Record<string, unknown> {
  const row: Record<string, unknown> = {
    tenant_id: tenantId,
    [rollup.period]: periodText(period),
    key: hash('sha1', textOf(values)).slice(0, 32),
  };
  rollup.dimensions.forEach((dimension, index) => {
    const value = values[index];
    row[dimension] = dimension === 'labels' && typeof value === 'string' ? JSON.parse(value) : value;
  });
  return row;
}

/** Changes to the tables of totals, gathered so that each row is written once. */
export class Totals {
  private readonly pending = new Map(ROLLUPS.map((rollup) => [rollup, new Map<string, Cell & { sums: number[] }>()]));

  add(event: LedgerEvent, sign: 1 | -1): void {
    for (const rollup of ROLLUPS) {
      if (!rollup.includes(event)) continue;
      const values = rollup.dimensions.map((dimension) => DIMENSIONS[dimension](event));
      const sums = this.sumsOf(rollup, { tenantId: event.entry.tenantId, period: periodOf(rollup, event), values });
      rollup.measures.add(sums, event, sign);
    }
  }

  /** What will be added to a row, to be added to in turn. */
  sumsOf(rollup: Rollup, cell: Cell): number[] {
    const cells = this.pending.get(rollup);
    const key = `${cell.tenantId} ${cell.period} ${textOf(cell.values)}`;
    let pending = cells?.get(key);
    if (!pending) cells?.set(key, (pending = { ...cell, sums: rollup.measures.zeros() }));
    return pending?.sums ?? [];
  }

  async save(sql: Sql): Promise<void> {
    for (const [rollup, cells] of this.pending) {
      const rows = [...cells]
        .filter(([, cell]) => cell.sums.some(Boolean))
        .sort(([a], [b]) => compareText(a, b))
        .map(([, cell]) => rollup.measures.fill(rowOf(rollup, cell), cell.sums));
      if (rows.length === 0) continue;
      await sql.query(
        `INSERT INTO ${rollup.table} AS t SELECT * FROM json_populate_recordset(NULL::${rollup.table}, $1::text::json)
         ON CONFLICT (tenant_id, ${rollup.period}, key) DO UPDATE SET ${rollup.measures.addition('t', 'excluded')}`,
        [JSON.stringify(rows)],
      );
    }
  }
}
