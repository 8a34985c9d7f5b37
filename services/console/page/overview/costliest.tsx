import type { Query } from '../data/api.js';
import { compact, costOf, counted, moment, person } from '../data/format.js';
import { useTenantApi, useWorkspace } from '../data/hooks.js';
import { linkTo, NONE } from '../data/place.js';
import type { Page, Session, Usage } from '../data/rows.js';
import { MOST_VALUES } from '../parts/filter-bar.js';
import { Card } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { Ranked } from '../parts/ranked.js';
import { RankedSession } from './ranked-session.js';

export const SHOWN = 6;

export function CostliestPeople({ query }: { query: Query }) {
  const usage = useTenantApi<Usage>('usage', { ...query, by: 'user', top: MOST_VALUES });
  return (
    <Card title="Costliest people" note="In this time range">
      <Loaded remote={usage}>
        {({ rows }) => (
          <ol class="ranking">
            {rows.slice(0, SHOWN).map((row) => (
              <Ranked
                key={row.user}
                name={person(row.user, row.user_name)}
                href={linkTo({ view: 'sessions', sort: 'cost', user: row.user ?? NONE })}
                value={costOf(row)}
              >
                <small>
                  {compact(row.total_tokens)} tokens{row.calls > 0 && ` · ${counted(row.calls, 'call')}`}
                </small>
              </Ranked>
            ))}
          </ol>
        )}
      </Loaded>
    </Card>
  );
}

export function CostliestSessions({ query }: { query: Query }) {
  const { zone } = useWorkspace();
  const sessions = useTenantApi<Page<Session>>('sessions', { ...query, sort: 'cost', limit: SHOWN });
  return (
    <Card
      title="Costliest sessions"
      note="Each with its whole cost"
      action={<a href={linkTo({ view: 'sessions', sort: 'cost' })}>See all</a>}
    >
      <Loaded remote={sessions}>
        {({ rows }) =>
          rows.length === 0 ? (
            <Empty title="This usage names no session" />
          ) : (
            <ol class="ranking">
              {rows.map((row) => (
                <RankedSession key={row.session_id} session={row} when={moment(row.started_at, zone)} />
              ))}
            </ol>
          )
        }
      </Loaded>
    </Card>
  );
}
