import { ago, count, day } from '../data/format.js';
import { useTenantApi, type Remote } from '../data/hooks.js';
import { DAY_MS, dayIn } from '../data/range.js';
import type { Health, Usage } from '../data/rows.js';
import { Badge, Table } from '../parts/layout.js';
import { Empty } from '../parts/states.js';

type Sender = Health['agents'][number] & { lastUsedOn: string | undefined; isSilent: boolean };

/** Arrival alone would not do: an import of old data arrives today. */
export function useSenders(health: Remote<Health>): Remote<Sender[]> {
  const usage = useTenantApi<Usage>('usage', { from: '30d', by: 'day,agent' });
  if (!health.data || !usage.data) return { ...(health.data ? usage : health), data: undefined };

  const dayAgo = Date.now() - DAY_MS;
  const yesterday = dayIn(dayAgo, usage.data.time_zone);
  // Rows come in order of time, so each agent's last one stays.
  const lastDays = new Map(usage.data.rows.map((row) => [row.agent, row.day ?? undefined]));
  const data = health.data.agents.map((seen) => {
    const lastUsedOn = lastDays.get(seen.agent);
    // An agent that sends only hooks has no usage to miss.
    return {
      ...seen,
      lastUsedOn,
      isSilent: Date.parse(seen.last_seen_at) < dayAgo || (lastUsedOn ?? yesterday) < yesterday,
    };
  });
  return { ...health, data };
}

export function Senders({ rows }: { rows: Sender[] }) {
  if (rows.length === 0) return <Empty title="No agent has reported yet" />;
  return (
    <Table
      rows={rows}
      columns={[
        { head: 'Agent', cell: (row) => <b class="clip">{row.agent}</b> },
        {
          head: 'State',
          cell: (row) => (row.isSilent ? <Badge tone="warn">Silent</Badge> : <Badge tone="good">Reporting</Badge>),
        },
        { head: 'Last usage', cell: (row) => (row.lastUsedOn ? day(row.lastUsedOn) : 'None in 30 days') },
        { head: 'Last arrival', kind: 'extra', cell: (row) => ago(row.last_seen_at) },
        { head: 'Sources', kind: 'extra', cell: (row) => <span class="muted">{row.sources.join(', ')}</span> },
        { head: 'Records', kind: 'number extra', cell: (row) => count(row.records) },
      ]}
    />
  );
}
