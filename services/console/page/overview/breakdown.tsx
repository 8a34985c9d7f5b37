import type { Query } from '../data/api.js';
import { costOf, money, share } from '../data/format.js';
import { useTenantApi } from '../data/hooks.js';
import { linkTo, NONE } from '../data/place.js';
import type { Split, Usage } from '../data/rows.js';
import { MOST_VALUES, nameOf } from '../parts/filter-bar.js';
import { Card, Meter } from '../parts/layout.js';
import { Loaded } from '../parts/states.js';
import { Ranked } from '../parts/ranked.js';
import { colourOf, COLOURS } from './series.js';

function Shares({ report: { rows, total }, split }: { report: Usage; split: Split }) {
  const shown = rows.slice(0, COLOURS);
  const whole = total.cost_usd ?? 0;
  const rest = Math.max(
    0,
    shown.reduce((left, row) => left - (row.cost_usd ?? 0), whole),
  );
  const value = (text: string, usd: number | null) => (
    <>
      {text} <small>{usd === null ? '' : share(usd, whole)}</small>
    </>
  );
  return (
    <ol class="ranking shares">
      {shown.map((row, rank) => (
        <Ranked
          key={row[split]}
          name={nameOf(row[split], split)}
          href={linkTo({ [split]: row[split] ?? NONE })}
          value={value(costOf(row), row.cost_usd)}
        >
          <Meter filled={(row.cost_usd ?? 0) / whole} colour={colourOf(rank)} />
        </Ranked>
      ))}
      {rows.length > COLOURS && (
        <Ranked
          name="Others"
          value={rows[COLOURS]?.cost_usd === null ? value(money(null), null) : value(money(rest), rest)}
        >
          <Meter filled={rest / whole} colour={colourOf(COLOURS)} />
        </Ranked>
      )}
    </ol>
  );
}

export function Breakdown({ split, query }: { split: Split; query: Query }) {
  const usage = useTenantApi<Usage>('usage', { ...query, by: split, top: MOST_VALUES });
  return (
    <Card title={`By ${split}`}>
      <Loaded remote={usage}>{(report) => <Shares report={report} split={split} />}</Loaded>
    </Card>
  );
}
