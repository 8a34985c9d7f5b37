import { compact, costOf, count, counted, failures, moment, person, second, signed } from '../data/format.js';
import { useTenantApi, useWorkspace } from '../data/hooks.js';
import { linkTo } from '../data/place.js';
import { TOKEN_KINDS, tokensOf, type AgentEvent, type Page, type SessionDetail, type TokenKind } from '../data/rows.js';
import { CostChart } from '../parts/chart.js';
import { nameOf } from '../parts/filter-bar.js';
import { Card, Figure, Heading, Table } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { lengthOf } from './session-list.js';
import { Timeline } from './timeline.js';

const MOST_CALLS = 1000;

function Calls({ id }: { id: string }) {
  const { zone } = useWorkspace();
  const calls = useTenantApi<Page<AgentEvent>>('events', {
    session: id,
    action: 'api_call',
    order: 'newest',
    limit: MOST_CALLS,
  });
  const draw = ({ rows: newestFirst }: Page<AgentEvent>) => {
    const rows = newestFirst.toReversed();
    if (rows.length === 0) return <Empty title="The agent reported no single calls" />;
    // A subagent has a context window of its own.
    const context = rows.map((call) => (call.subagent ? null : call.context_utilization));
    return (
      <CostChart
        title="Cost and context use of each call"
        labels={rows.map((call) => second(call.time, zone))}
        bars={[{ name: 'Cost', colour: 'series-soft', values: rows.map((call) => call.cost_usd) }]}
        lines={
          context.some((used) => used !== null)
            ? [{ name: "Main agent's context used", colour: 'warn-fill', values: context }]
            : []
        }
      />
    );
  };
  return (
    <Card title="Cost and context, call by call" note={calls.data?.next && `The latest ${count(MOST_CALLS)} calls`}>
      <Loaded remote={calls}>{draw}</Loaded>
    </Card>
  );
}

const Sums = ({ session }: { session: SessionDetail }) => (
  <div class="stack">
    <Card title="Tokens by kind">
      <Table
        rows={Object.keys(TOKEN_KINDS) as TokenKind[]}
        columns={[
          { head: 'Kind', cell: (kind) => TOKEN_KINDS[kind] },
          { head: 'Tokens', kind: 'number', cell: (kind) => count(session[kind]) },
        ]}
      />
    </Card>
    {session.usage.length > 0 && (
      <Card title="Models">
        <Table
          rows={session.usage}
          columns={[
            {
              head: 'Model',
              cell: (row) => (
                <>
                  <span class="clip">{nameOf(row.model, 'model')}</span>
                  <small class="clip">
                    {row.subagent ?? 'Main agent'}
                    {row.billing === 'notional' && ', flat rate'}
                  </small>
                </>
              ),
            },
            { head: 'Calls', kind: 'number', cell: (row) => count(row.calls) },
            { head: 'Cost', kind: 'number', cell: costOf },
          ]}
        />
      </Card>
    )}
    {session.sources.length > 0 && (
      <Card title="Sources" note="Each token is counted once, however many report it">
        <Table
          rows={session.sources}
          columns={[
            { head: 'Source', cell: (row) => row.source },
            { head: 'Reported', kind: 'number', cell: (row) => count(row.reported_tokens) },
            { head: 'Difference', kind: 'number', cell: (row) => signed(row.difference_tokens) },
          ]}
        />
      </Card>
    )}
  </div>
);

function Session({ session }: { session: SessionDetail }) {
  const { zone } = useWorkspace();
  const { session_id: id, agent, team, project, unpriced_calls, lines_added, lines_removed } = session;
  const lines = lines_added + lines_removed > 0 ? `, +${count(lines_added)} −${count(lines_removed)} lines` : '';
  const facts = [agent, team, project !== 'unknown' && project, `${moment(session.started_at, zone)} ${zone}`];
  return (
    <>
      <Heading
        title={session.user_id ? `Session of ${person(session.user_id, session.user_name)}` : 'Session'}
        note={facts.filter(Boolean).join(' · ')}
      >
        <code class="muted">{id}</code>
      </Heading>
      <div class="card figures">
        <Figure
          title="Cost"
          note={
            unpriced_calls > 0
              ? `${counted(unpriced_calls, 'call')} with no price`
              : `${compact(tokensOf(session))} tokens`
          }
        >
          {costOf(session)}
        </Figure>
        <Figure title="Length" note={counted(session.prompts, 'prompt')}>
          {lengthOf(session)}
        </Figure>
        <Figure title="Model calls" note={failures(session.errors)}>
          {count(session.calls)}
        </Figure>
        <Figure title="Tool calls" note={`${count(session.tool_failures)} failed${lines}`}>
          {count(session.tool_calls)}
        </Figure>
      </div>
      <Calls id={id} />
      <div class="columns wide-left from-top">
        <Timeline id={id} />
        <Sums session={session} />
      </div>
    </>
  );
}

export function SessionView({ id }: { id: string }) {
  const session = useTenantApi<SessionDetail>(`sessions/${encodeURIComponent(id)}`);
  return (
    <>
      <a class="back" href={linkTo({ session: undefined })}>
        ← Sessions
      </a>
      <Loaded remote={session}>{(found) => <Session session={found} />}</Loaded>
    </>
  );
}
