import { capitalized } from '../data/format.js';
import { useTenantApi, useWorkspace } from '../data/hooks.js';
import { FILTERS, goTo, linkTo, NO_FILTERS, NONE, type Filter, type Place } from '../data/place.js';
import { DAY_MS, dayIn, rangeName, rangeOf, RANGES } from '../data/range.js';
import type { Usage } from '../data/rows.js';

/** The lists of a filter and of a breakdown are asked for alike, so that one request serves both. */
export const MOST_VALUES = 200;

export const nameOf = (value: string | null | undefined, filter: Filter): string =>
  value ?? (filter === 'model' ? 'Unknown' : 'Unattributed');

function FilterChoice({ filter, place }: { filter: Filter; place: Place }) {
  const { data } = useTenantApi<Usage>('usage', { ...rangeOf(place), by: filter, top: MOST_VALUES });
  const options = new Map(data?.rows.map((row) => [row[filter] ?? NONE, row.user_name ?? nameOf(row[filter], filter)]));
  const chosen = place[filter] ?? '';
  if (chosen && !options.has(chosen)) options.set(chosen, chosen);
  return (
    <select
      aria-label={filter === 'user' ? 'Person' : capitalized(filter)}
      class={chosen && 'chosen'}
      value={chosen}
      onChange={(event) => goTo({ [filter]: event.currentTarget.value })}
    >
      <option value="">All {filter === 'user' ? 'people' : `${filter}s`}</option>
      {[...options]
        .sort(([, a], [, b]) => a.localeCompare(b))
        .map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
    </select>
  );
}

function RangeChoice({ place }: { place: Place }) {
  const { zone } = useWorkspace();
  const name = rangeName(place);
  const choose = (range: string) => {
    const daysAgo = (days: number) => (range === 'custom' ? dayIn(Date.now() - days * DAY_MS, zone) : undefined);
    goTo({ range, from: daysAgo(13), to: daysAgo(0) });
  };
  // While a year is being typed it passes through 0002 and 0020, which `min` makes invalid.
  const date = (end: 'from' | 'to') => (
    <input
      type="date"
      aria-label={capitalized(end)}
      required
      min="2000-01-01"
      max="2999-12-31"
      ref={(input) => {
        if (input && input !== document.activeElement) input.value = place[end] ?? '';
      }}
      onChange={({ currentTarget }) => currentTarget.validity.valid && goTo({ [end]: currentTarget.value })}
    />
  );
  return (
    <>
      <select aria-label="Time range" value={name} onChange={(event) => choose(event.currentTarget.value)}>
        {Object.entries(RANGES).map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
      {name === 'custom' && date('from')}
      {name === 'custom' && date('to')}
    </>
  );
}

export const FilterBar = ({ place }: { place: Place }) => (
  <div class="filters" role="group" aria-label="Filters">
    <RangeChoice place={place} />
    {FILTERS.map((filter) => (
      <FilterChoice key={filter} filter={filter} place={place} />
    ))}
    {FILTERS.some((filter) => place[filter]) && <a href={linkTo(NO_FILTERS)}>Clear filters</a>}
  </div>
);
