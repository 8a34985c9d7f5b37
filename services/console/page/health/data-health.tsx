import { useState } from 'preact/hooks';
import { ago, compact, count, counted, money, share } from '../data/format.js';
import { useTenantApi } from '../data/hooks.js';
import { NONE } from '../data/place.js';
import { DAY_MS } from '../data/range.js';
import type { Health, Usage } from '../data/rows.js';
import { nameOf } from '../parts/filter-bar.js';
import { Badge, Card, Figure, Heading, Segments, Table } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { Disagreements } from './disagreements.js';
import { Lag, Problems } from './problems.js';

const isSilent = ({ last_seen_at }: Health['agents'][number]) => Date.now() - Date.parse(last_seen_at) > DAY_MS;

function Senders({ agents }: Health) {
  if (agents.length === 0) return <Empty title="No agent has reported yet" />;
  return (
    <Table
      rows={agents}
      columns={[
        { head: 'Agent', cell: (row) => <b class="clip">{row.agent}</b> },
        {
          head: 'State',
          cell: (row) => (isSilent(row) ? <Badge tone="warn">Silent</Badge> : <Badge tone="good">Reporting</Badge>),
        },
        { head: 'Last heard', cell: (row) => ago(row.last_seen_at) },
        { head: 'Sources', kind: 'extra', cell: (row) => <span class="muted">{row.sources.join(', ')}</span> },
        { head: 'Records', kind: 'number extra', cell: (row) => count(row.records) },
      ]}
    />
  );
}

function Unattributed({ from, filter, title }: { from: string; filter: 'team' | 'user'; title: string }) {
  const all = useTenantApi<Usage>('usage', { from, by: 'model,provider' });
  const lacking = useTenantApi<Usage>('usage', { from, [filter]: NONE });
  return (
    <Loaded remote={all.data ? lacking : all}>
      {({ total }) => (
        <Figure
          title={title}
          tone={total.total_tokens > 0 ? 'warn' : 'plain'}
          note={`${share(total.total_tokens, all.data?.total.total_tokens ?? 0)} of tokens`}
        >
          {money(total.cost_usd ?? 0)}
        </Figure>
      )}
    </Loaded>
  );
}

function Unpriced({ rows }: Usage) {
  const unpriced = rows.filter((row) => row.unpriced_calls > 0);
  if (unpriced.length === 0) return <Empty title="Every call has a price" />;
  return (
    <Table
      rows={unpriced}
      columns={[
        {
          head: 'Model',
          cell: (row) => (
            <>
              <span class="clip">{nameOf(row.model, 'model')}</span>
              <small class="clip">{row.provider}</small>
            </>
          ),
        },
        { head: 'Calls', kind: 'number', cell: (row) => count(row.unpriced_calls) },
      ]}
    />
  );
}

export function DataHealth() {
  const [days, setDays] = useState('7');
  const from = `${days}d`;
  const health = useTenantApi<Health>('health', { days });
  const usage = useTenantApi<Usage>('usage', { from, by: 'model,provider' });
  return (
    <>
      <Heading title="Data health" note="How far the figures can be trusted">
        <Segments
          label="Time range"
          options={{ 1: 'Today', 7: '7 days', 30: '30 days' }}
          value={days}
          onChange={setDays}
        />
      </Heading>
      <div class="card figures">
        <Loaded remote={health}>
          {({ agents }) => (
            <Figure
              title="Silent agents"
              tone={agents.some(isSilent) ? 'warn' : 'plain'}
              note={`of ${counted(agents.length, 'agent')} ever seen`}
            >
              {count(agents.filter(isSilent).length)}
            </Figure>
          )}
        </Loaded>
        <Loaded remote={usage}>
          {({ total, billing }) => (
            <Figure
              title="Calls with no price"
              tone={total.unpriced_calls > 0 ? 'warn' : 'plain'}
              note={`${compact(billing.unpriced?.total_tokens ?? 0)} tokens left out of spend`}
            >
              {count(total.unpriced_calls)}
            </Figure>
          )}
        </Loaded>
        <Unattributed from={from} filter="team" title="Spend with no team" />
        <Unattributed from={from} filter="user" title="Spend with no person" />
      </div>
      <div class="columns wide-left from-top">
        <div class="stack">
          <Card title="Senders" note="An agent is silent after a day with no record">
            <Loaded remote={health}>{(data) => <Senders {...data} />}</Loaded>
          </Card>
          <Disagreements from={from} />
          <Card title="Refused, skipped or dropped" note="The gravest first">
            <Loaded remote={health}>{(data) => <Problems {...data} />}</Loaded>
          </Card>
        </div>
        <div class="stack">
          <Card title="Lag" note="Records, by time from acknowledged to stored">
            <Loaded remote={health}>{(data) => <Lag {...data} />}</Loaded>
          </Card>
          <Card
            title="Models with no price"
            note={
              <>
                Give them one with <code>fleetmeter rates load</code>
              </>
            }
          >
            <Loaded remote={usage}>{(data) => <Unpriced {...data} />}</Loaded>
          </Card>
        </div>
      </div>
    </>
  );
}
