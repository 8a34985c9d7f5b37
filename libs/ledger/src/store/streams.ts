import type { Sql } from '@fleetmeter/database';
import { SOURCES, totalTokens, type Source } from '@fleetmeter/events';
import { compareText } from '@fleetmeter/runtime';
import type { Contests } from '../counting/contests.js';
import { isSession } from '../entry.js';
import { teamOf, type LedgerEvent } from '../event.js';
import { iso, utcDay, weekOf } from '../time.js';
import { Measures } from './measures.js';

export interface StreamAddress {
  tenantId: number;
  stream: string;
}

interface StreamRow {
  id: number;
  tenant_id: number;
  name: string;
  first_time: number | null;
  last_time: number | null;
  agent: string | null;
  user_id: string | null;
  team: string | null;
  project: string | null;
  contests: string;
  by_source: Partial<Record<Source, [reports: number, tokens: number]>>;
}

const MEASURES = new Measures([
  'events',
  'calls',
  'errors',
  'input_tokens',
  'cache_read_tokens',
  'cache_write_tokens',
  'output_tokens',
  'reasoning_tokens',
  'priced',
  'unpriced_calls',
  'cost_usd',
  'prompts',
  'tool_calls',
  'tool_failures',
  'lines_added',
  'lines_removed',
  'commits',
]);

const REPLACED = [
  'first_time',
  'last_time',
  'last_day',
  'agent',
  'user_id',
  'team',
  'project',
  'contests',
  'by_source',
];

/** A session's events nearly always agree on these. Where they do not, the choice must not follow their order. */
const least = (known: string | null, offered: string | undefined) =>
  offered !== undefined && (known === null || offered < known) ? offered : known;

/** A stream that this transaction has locked. */
export class Stream {
  readonly id: number;
  readonly name: string;
  readonly storedContests: Contests;
  readonly contests: Contests;
  /** The first and last week that its stored events can lie in. */
  readonly storedWeeks: [number, number] | undefined;
  isChanged = false;
  private readonly sums = MEASURES.zeros();

  constructor(private readonly row: StreamRow) {
    this.id = row.id;
    this.name = row.name;
    this.storedContests = JSON.parse(row.contests) as Contests;
    this.contests = JSON.parse(row.contests) as Contests;
    const { first_time: first, last_time: last } = row;
    this.storedWeeks = first === null || last === null ? undefined : [weekOf(first), weekOf(last)];
  }

  reach(time: number): void {
    const { row } = this;
    if (time >= (row.first_time ?? Infinity) && time <= (row.last_time ?? -Infinity)) return;
    row.first_time = Math.min(row.first_time ?? time, time);
    row.last_time = Math.max(row.last_time ?? time, time);
    this.isChanged = true;
  }

  add(event: LedgerEvent, sign: 1 | -1): void {
    const { row } = this;
    const { entry, tokens } = event;
    this.isChanged = true;
    this.reach(entry.time);
    row.agent = least(row.agent, entry.agent);
    row.user_id = least(row.user_id, entry.facts.user);
    row.team = least(row.team, teamOf(event));
    row.project = least(row.project, entry.facts.project);
    if (event.counted) MEASURES.add(this.sums, event, sign);
    if (!tokens) return;
    SOURCES.forEach((source, rank) => {
      if (!(entry.sources & (1 << rank))) return;
      const [reports, total] = row.by_source[source] ?? [0, 0];
      row.by_source[source] = reports + sign === 0 ? undefined : [reports + sign, total + sign * totalTokens(tokens)];
    });
  }

  toJSON(): object {
    const { id, agent, user_id, team, project, by_source, first_time, last_time } = this.row;
    const [first, last] = [first_time ?? 0, last_time ?? 0];
    const times = { first_time: iso(first), last_time: iso(last), last_day: utcDay(last) };
    return MEASURES.fill(
      { id, agent, user_id, team, project, by_source, contests: this.contests, ...times },
      this.sums,
    );
  }
}

export class Streams {
  private readonly byTenant = new Map<number, Map<string, Stream>>();

  constructor(rows: StreamRow[]) {
    for (const row of rows) {
      const own = this.byTenant.get(row.tenant_id) ?? new Map<string, Stream>();
      this.byTenant.set(row.tenant_id, own.set(row.name, new Stream(row)));
    }
  }

  of(address: StreamAddress): Stream {
    const stream = this.byTenant.get(address.tenantId)?.get(address.stream);
    if (!stream) throw new Error('a stream was used without its lock');
    return stream;
  }

  all(): Stream[] {
    return [...this.byTenant.values()].flatMap((own) => [...own.values()]);
  }

  async save(sql: Sql): Promise<void> {
    const changed = this.all().filter((stream) => stream.isChanged);
    if (changed.length === 0) return;
    await sql.query(
      `UPDATE fm.streams s SET ${REPLACED.map((column) => `${column} = n.${column}`).join()}, ${MEASURES.addition('s', 'n')}
       FROM json_populate_recordset(NULL::fm.streams, $1::text::json) n WHERE s.id = n.id AND s.id = ANY ($2::bigint[])`,
      [JSON.stringify(changed), changed.map((stream) => stream.id)],
    );
  }
}

/** Makes those that do not exist yet. */
export async function lockStreams(sql: Sql, addresses: StreamAddress[]): Promise<Streams> {
  const distinct = new Map(addresses.map((address) => [`${address.tenantId} ${address.stream}`, address]));
  const wanted = [...distinct].sort(([a], [b]) => compareText(a, b)).map(([, address]) => address);
  if (wanted.length === 0) return new Streams([]);
  const rows = await sql.query<StreamRow>(
    `INSERT INTO fm.streams (tenant_id, name, is_session) SELECT * FROM unnest($1::integer[], $2::text[], $3::boolean[])
     ON CONFLICT (tenant_id, name) DO UPDATE SET is_session = excluded.is_session
     RETURNING id, tenant_id, name, agent, user_id, team, project, contests::text, by_source,
       round(date_part('epoch', first_time) * 1000) AS first_time, round(date_part('epoch', last_time) * 1000) AS last_time`,
    [
      wanted.map((address) => address.tenantId),
      wanted.map((address) => address.stream),
      wanted.map((address) => isSession(address.stream)),
    ],
  );
  return new Streams(rows);
}
