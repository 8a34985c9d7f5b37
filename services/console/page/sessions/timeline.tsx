import { Fragment } from 'preact';
import { useState } from 'preact/hooks';
import type { Query } from '../data/api.js';
import { capitalized, compact, day, duration, money, percent, second } from '../data/format.js';
import { usePages, useWorkspace } from '../data/hooks.js';
import { tokensOf, type AgentEvent } from '../data/rows.js';
import { Icon, type IconName } from '../parts/icon.js';
import { Badge, Card, Segments } from '../parts/layout.js';
import { Empty, Loaded, More } from '../parts/states.js';

const KINDS: Record<string, Query> = {
  All: {},
  Prompts: { category: 'prompt' },
  Calls: { action: ['api_call', 'model.retry'] },
  Tools: { category: ['tool', 'command', 'file', 'mcp'] },
  Approvals: { category: 'approval' },
};

const TITLES = new Map([
  ['api_call', 'Model call'],
  ['prompt.submitted', 'Prompt'],
  ['approval.allowed', 'Allowed'],
  ['approval.denied', 'Denied'],
  ['mcp.tool_invoked', 'MCP tool'],
  ['mcp.connection', 'MCP connection'],
]);

function iconOf({ action, category }: AgentEvent): IconName {
  if (action === 'api_call') return 'call';
  if (action.startsWith('subagent.')) return 'subagent';
  if (category === 'mcp') return 'tool';
  return (['prompt', 'command', 'file', 'tool', 'approval'] as const).find((name) => name === category) ?? 'dot';
}

/** Left out of an event's details, since the page's heading has them. */
const OF_THE_SESSION = new Set([
  'tenant',
  'session_id',
  'agent',
  'user_id',
  'user_name',
  'day',
  'revision',
  'attributes',
]);

function Fields({ event }: { event: AgentEvent }) {
  const own = Object.entries(event).filter(([name]) => !OF_THE_SESSION.has(name));
  const fields = [...Object.entries(event.attributes), ...own].filter(([, value]) => value !== null);
  return (
    <dl>
      {fields.map(([name, value], index) => (
        <Fragment key={index}>
          <dt>{name}</dt>
          <dd>{typeof value === 'string' ? value : JSON.stringify(value)}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

function Step({ event, zone }: { event: AgentEvent; zone: string }) {
  const [isOpen, setOpen] = useState(false);
  const { action, error, subagent, tool_name, duration_ms, context_utilization } = event;
  const icon = iconOf(event);
  const hasFailed = error !== null || /\.(failed|error|denied)$/.test(action);
  const tokens = tokensOf(event);
  const subject =
    tool_name === null
      ? icon === 'prompt'
        ? null
        : event.model
      : [event.mcp_server, tool_name].filter(Boolean).join(' / ');
  const facts = [
    event.decided_by === 'auto' ? 'automatically' : event.decided_by && `by ${event.decided_by}`,
    tokens > 0 && `${compact(tokens)} tokens`,
    context_utilization !== null && `${percent(context_utilization)} of context`,
    duration_ms !== null && duration(duration_ms),
  ];
  return (
    <li class={`step ${hasFailed ? 'failed' : icon}`}>
      <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>
          <time dateTime={event.time}>{second(event.time, zone)}</time>
          <span class="marker">
            <Icon name={hasFailed ? 'cross' : icon} />
          </span>
          <span class="what">
            <b>{TITLES.get(action) ?? capitalized(action)}</b>
            {subject && <code class="clip">{subject}</code>}
            {subagent && <Badge tone="plain">{subagent}</Badge>}
            {error !== null && <Badge tone="bad">{error}</Badge>}
            <small>{facts.filter(Boolean).join(' · ')}</small>
          </span>
          <span class="value">{(event.cost_usd !== null || tokens > 0) && money(event.cost_usd)}</span>
        </summary>
        {isOpen && <Fields event={event} />}
      </details>
    </li>
  );
}

export function Timeline({ id }: { id: string }) {
  const { zone } = useWorkspace();
  const [kind, setKind] = useState('All');
  const events = usePages<AgentEvent>('events', { session: id, ...KINDS[kind], limit: 200 });
  const options = Object.fromEntries(Object.keys(KINDS).map((name) => [name, name]));
  const list = (rows: AgentEvent[]) => (
    <ol class="timeline">
      {rows.map((event, index) => {
        const isNewDay = day(event.time, zone) !== day((rows[index - 1] ?? event).time, zone);
        return (
          <Fragment key={event.id}>
            {isNewDay && <li class="new-day">{day(event.time, zone)}</li>}
            <Step event={event} zone={zone} />
          </Fragment>
        );
      })}
    </ol>
  );
  return (
    <Card title="Timeline" action={<Segments label="Show" options={options} value={kind} onChange={setKind} />}>
      <Loaded remote={events}>
        {(rows) => (rows.length > 0 ? list(rows) : <Empty title="The agent reported none of these" />)}
      </Loaded>
      <More more={events.more} />
    </Card>
  );
}
