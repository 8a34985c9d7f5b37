import { useMemo } from 'preact/hooks';
import { compact, costOf, count, counted, money, percent, share } from '../data/format.js';
import { useTenantApi } from '../data/hooks.js';
import { filtersOf, type Place } from '../data/place.js';
import { grainOf, periodBefore } from '../data/range.js';
import type { Usage } from '../data/rows.js';
import { Figure } from '../parts/layout.js';

/** Past this ratio the earlier period had next to no usage, and a percentage says nothing. */
const LARGEST_RATIO = 10;

function Trend({ report, place }: { report: Usage; place: Place }) {
  const { days, ...range } = useMemo(() => periodBefore(report, grainOf(place)), [report]);
  const { data, error } = useTenantApi<Usage>('usage', { ...range, ...filtersOf(place) });
  if (!data) return <>{error ? 'The comparison could not be loaded' : 'Comparing…'}</>;
  const period = `the ${days === 1 ? 'day' : `${days} days`} before`;
  const before = data.total.cost_usd;
  if (!before) return <>No spend in {period}</>;
  const ratio = (report.total.cost_usd ?? 0) / before;
  if (ratio > LARGEST_RATIO) return <>{`${money(before)} in ${period}`}</>;
  return (
    <>
      <b title={`From ${money(before)}`}>{`${ratio < 1 ? 'Down' : 'Up'} ${percent(Math.abs(ratio - 1))}`}</b> on{' '}
      {period}
    </>
  );
}

export function Headline({ report, place }: { report: Usage; place: Place }) {
  const { total, billing } = report;
  const sent = total.input_tokens + total.cache_read_tokens + total.cache_write_tokens;
  const outside = [
    total.notional_cost_usd > 0 && `${money(total.notional_cost_usd)} more on flat-rate seats`,
    total.unpriced_calls > 0 && `${counted(total.unpriced_calls, 'call')} with no price`,
  ].filter(Boolean);
  return (
    <>
      <Figure title="Spend" note={<Trend report={report} place={place} />}>
        {costOf(total)}
      </Figure>
      <Figure title="Billed" note={outside.join('; ') || 'All usage is priced and billed'}>
        {money(billing.billed?.cost_usd ?? 0)}
      </Figure>
      <Figure title="Tokens" note={`${share(total.cache_read_tokens, sent)} of input read from the cache`}>
        <span title={count(total.total_tokens)}>{compact(total.total_tokens)}</span>
      </Figure>
      <Figure
        title="Model calls"
        note={`${count(total.errors)} more failed (${share(total.errors, total.calls + total.errors)})`}
      >
        {count(total.calls)}
      </Figure>
    </>
  );
}
