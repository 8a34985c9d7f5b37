import { ago, capitalized, count, share } from '../data/format.js';
import type { Health } from '../data/rows.js';
import { Ranked } from '../parts/ranked.js';
import { Badge, Meter, Table } from '../parts/layout.js';
import { Empty } from '../parts/states.js';

/** The other kinds happen to healthy data too. */
const GRAVE = new Set(['lost', 'dead_lettered', 'refused']);

const SHORT_LIST = 10;

const sumOf = (rows: { count: number }[]) => rows.reduce((sum, row) => sum + row.count, 0);

export function Problems({ problems }: Health) {
  if (problems.length === 0) return <Empty title="Nothing was refused, skipped or dropped" />;
  return (
    <div>
      {problems.map(({ kind, meaning, rows }, index) => (
        <details key={kind} class="problem" open={GRAVE.has(kind) || (index === 0 && rows.length <= SHORT_LIST)}>
          <summary>
            <b>{capitalized(kind)}</b> <Badge tone={GRAVE.has(kind) ? 'bad' : 'plain'}>{count(sumOf(rows))}</Badge>
            <small>{meaning}</small>
          </summary>
          <Table
            rows={rows}
            columns={[
              { head: 'Reason', cell: (row) => <code>{row.reason}</code> },
              { head: 'Agent', kind: 'extra', cell: (row) => <span class="clip">{row.agent}</span> },
              { head: 'Last seen', kind: 'extra', cell: (row) => ago(row.last_seen_at) },
              { head: 'Count', kind: 'number', cell: (row) => count(row.count) },
            ]}
          />
        </details>
      ))}
    </div>
  );
}

export function Lag({ lag }: Health) {
  if (lag.length === 0) return <Empty title="No record arrived" />;
  const all = sumOf(lag);
  return (
    <ol class="ranking shares">
      {lag.map((band) => (
        <Ranked
          key={band.delay}
          name={capitalized(band.delay)}
          value={
            <>
              {count(band.count)} <small>{share(band.count, all)}</small>
            </>
          }
        >
          <Meter filled={band.count / all} colour={band.delay.endsWith('min') ? 'warn-fill' : 'good-fill'} />
        </Ranked>
      ))}
    </ol>
  );
}
