import { compact, costOf, count, duration, moment, person } from '../data/format.js';
import { usePages, useWorkspace } from '../data/hooks.js';
import { filtersOf, goTo, sessionLink, type Place } from '../data/place.js';
import { rangeOf } from '../data/range.js';
import { tokensOf, type Session } from '../data/rows.js';
import { FilterBar } from '../parts/filter-bar.js';
import { Badge, Card, Heading, Segments, Table, type Column } from '../parts/layout.js';
import { Empty, Loaded, More } from '../parts/states.js';

export const lengthOf = (session: Session): string =>
  duration(Date.parse(session.last_seen_at) - Date.parse(session.started_at));

const columnsIn = (zone: string): Column<Session>[] => [
  {
    head: 'Session',
    cell: (row) => (
      <a class="row-link" href={sessionLink(row.session_id)}>
        <span class="clip">{person(row.user_id, row.user_name)}</span>
        <small class="clip id">{row.session_id}</small>
      </a>
    ),
  },
  { head: 'Agent', kind: 'extra', cell: (row) => <span class="clip">{row.agent}</span> },
  {
    head: 'Team and project',
    kind: 'extra',
    cell: (row) => (
      <>
        <span class="clip">{row.team ?? 'Unattributed'}</span>
        <small class="clip">{row.project}</small>
      </>
    ),
  },
  { head: 'Last active', cell: (row) => moment(row.last_seen_at, zone) },
  { head: 'Length', kind: 'number extra', cell: lengthOf },
  { head: 'Calls', kind: 'number extra', cell: (row) => count(row.calls) },
  {
    head: 'Failed',
    kind: 'number extra',
    cell: (row) => (row.errors > 0 ? <Badge tone="bad">{count(row.errors)}</Badge> : <span class="muted">0</span>),
  },
  { head: 'Tokens', kind: 'number extra', cell: (row) => compact(tokensOf(row)) },
  { head: 'Cost', kind: 'number', cell: (row) => <b>{costOf(row)}</b> },
];

export function SessionList({ place }: { place: Place }) {
  const { zone } = useWorkspace();
  const sort = place.sort === 'cost' ? 'cost' : 'recent';
  const sessions = usePages<Session>('sessions', { ...rangeOf(place), ...filtersOf(place), sort, limit: 50 });
  const order = (
    <Segments
      label="Order"
      options={{ recent: 'Latest', cost: 'Costliest' }}
      value={sort}
      onChange={(value) => goTo({ sort: value })}
    />
  );
  return (
    <>
      <Heading title="Sessions" note={`Times in ${zone}`}>
        <FilterBar place={place} />
      </Heading>
      <Card title="Active in this time range" note="Figures cover each session's whole life" action={order}>
        <Loaded remote={sessions}>
          {(rows) =>
            rows.length > 0 ? (
              <Table rows={rows} columns={columnsIn(zone)} />
            ) : (
              <Empty title="No session matches">Choose a longer time range, or fewer filters.</Empty>
            )
          }
        </Loaded>
        <More more={sessions.more} />
      </Card>
    </>
  );
}
