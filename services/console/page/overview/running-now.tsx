import { ago, costOf, money, person } from '../data/format.js';
import { useTenantApi } from '../data/hooks.js';
import { filtersOf, sessionLink, type Place } from '../data/place.js';
import type { Page, Session } from '../data/rows.js';
import { Badge, Card } from '../parts/layout.js';
import { Icon } from '../parts/icon.js';
import { Empty, Loaded } from '../parts/states.js';
import { SHOWN } from './costliest.js';
import { RankedSession } from './ranked-session.js';

const EVERY_MS = 15_000;

/** The costliest sessions of the last hour, and whether each has passed the tenant's ceiling. */
export function useRunning(place: Place) {
  const sessions = useTenantApi<Page<Session>>(
    'sessions',
    { ...filtersOf(place), from: '1h', sort: 'cost', limit: SHOWN },
    EVERY_MS,
  );
  const budgets = useTenantApi<{ rows: { scope: string; amount_usd: number }[] }>('budgets');
  const ceiling = budgets.data?.rows.find(({ scope }) => scope === 'session')?.amount_usd;
  const isRunaway = ({ cost_usd }: Session) => ceiling !== undefined && (cost_usd ?? 0) >= ceiling;
  return { sessions, ceiling, isRunaway };
}

type Running = ReturnType<typeof useRunning>;

export function RunawayNotice({ sessions, ceiling = 0, isRunaway }: Running) {
  const worst = sessions.data?.rows.find(isRunaway);
  if (!worst) return null;
  return (
    <p class="notice bad" role="status">
      <Icon name="alert" />
      <span>
        <strong>A session is running away.</strong> {person(worst.user_id, worst.user_name)} has spent {costOf(worst)}{' '}
        in {worst.agent}, past the ceiling of {money(ceiling)}. Last active {ago(worst.last_seen_at)}.
      </span>
      <a href={sessionLink(worst.session_id)}>Open the session</a>
    </p>
  );
}

export function RunningNow({ sessions, isRunaway }: Running) {
  return (
    <Card title="Running now" note="Active in the last hour">
      <Loaded remote={sessions}>
        {({ rows }) =>
          rows.length === 0 ? (
            <Empty title="No session is running" />
          ) : (
            <ol class="ranking">
              {rows.map((row) => (
                <RankedSession key={row.session_id} session={row} when={ago(row.last_seen_at)}>
                  {isRunaway(row) && <Badge tone="bad">Over the ceiling</Badge>}
                </RankedSession>
              ))}
            </ol>
          )
        }
      </Loaded>
    </Card>
  );
}
