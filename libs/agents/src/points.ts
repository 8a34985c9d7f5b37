import type { Report } from '@fleetmeter/events';
import type { TelemetryRecord } from '@fleetmeter/otlp';
import type { Draft } from './adapter.js';
import { SUMMED_FACTS, type TokenFact } from './facts.js';
import { keyOf } from './fields.js';

/** A point of a token metric. Types that are not listed, such as totals, give nothing. */
export function tokenPoint(
  types: ReadonlyMap<string, TokenFact>,
  type: string | undefined,
  value: number,
  series: Omit<Draft, 'action'>,
): Draft | undefined {
  const fact = types.get(type ?? '');
  return fact && { ...series, action: 'token.usage', [fact]: value };
}

/** Some exporters stamp each metric of one export with a time of its own. */
const EXPORT_SPREAD_MS = 1000;

type Amount = [fact: (typeof SUMMED_FACTS)[number], value: number];

interface Group {
  report: Report;
  first: TelemetryRecord;
  start: number;
}

interface Series {
  latest: Group | undefined;
  byInstant: Map<string, Group>;
  /** The metric that first gave each number. */
  givers: Map<string, string>;
}

const SUMMED = new Set<string>(SUMMED_FACTS);

/** A point's report has one as a rule. */
function amountsOf(report: Report): Amount[] {
  const amounts: Amount[] = [];
  for (const name in report) {
    const value = report[name as keyof Report];
    if (typeof value === 'number' && SUMMED.has(name)) amounts.push([name as Amount[0], value]);
  }
  return amounts;
}

const completes = ({ report: known, first }: Group, amounts: Amount[], point: TelemetryRecord): boolean =>
  Math.abs(point.time - first.time) < EXPORT_SPREAD_MS && amounts.every(([fact]) => known[fact] === undefined);

/** The sum of several people's, teams' or labels' points is none of theirs. */
function addTo(sum: Report, part: Report, amounts = amountsOf(part)): void {
  for (const [fact, value] of amounts) sum[fact] = (sum[fact] ?? 0) + value;
  if (sum.user !== part.user) sum.user = undefined;
  if (sum.team !== part.team) sum.team = undefined;
  if (sum.project !== part.project) sum.project = undefined;
  sum.labels &&= Object.fromEntries(
    Object.entries(sum.labels).filter(([name, value]) => part.labels?.[name] === value),
  );
}

function finalKeyOf({ report, first, start }: Group): string {
  if (first.temporality === 'cumulative') return `${report.key}${Math.floor(start)}`;
  // Machines with no session id can export in the same millisecond: the numbers tell them apart.
  const numbers = report.sessionId === null ? keyOf(...SUMMED_FACTS.map((fact) => report[fact])) : '';
  return report.key + first.exactTime + numbers;
}

/**
 * Adds up the points that one export gives for one series, since a call's token types and cost arrive as separate
 * points but overlap and are priced together.
 */
export class JoinedPoints {
  private groups: Group[] = [];
  private series = new Map<string, Series>();

  add(report: Report, point: TelemetryRecord): void {
    const { action, sessionId, key, user, team, project } = report;
    // Sanitized text has no NUL.
    const name = [action, sessionId, key, user, team, project, point.temporality].join('\0');
    let series = this.series.get(name);
    if (!series) this.series.set(name, (series = { latest: undefined, byInstant: new Map(), givers: new Map() }));
    const amounts = amountsOf(report);
    const numbers = amounts.map(([fact, value]) => fact + String(value)).join();
    // The same tokens again, under a second name.
    if ((series.givers.get(numbers) ?? point.name) !== point.name) return;
    series.givers.set(numbers, point.name);
    const { latest } = series;
    let group = series.byInstant.get(point.exactTime);
    if (!group && latest && completes(latest, amounts, point)) group = latest;
    if (group) {
      addTo(group.report, report, amounts);
      // A type that appears in a later export starts later, so the earliest start names the series for good.
      group.start = Math.min(group.start, point.startTime);
    } else {
      group = { report, first: point, start: point.startTime };
      this.groups.push(group);
    }
    series.latest = group;
    series.byInstant.set(point.exactTime, group);
  }

  /** Gives the reports, and starts afresh for the next resource. */
  drain(): Report[] {
    if (this.groups.length === 0) return [];
    const reports = new Map<string, Report>();
    for (const group of this.groups) {
      const { report, first } = group;
      report.key = finalKeyOf(group);
      if (first.temporality === 'cumulative') report.cumulative = true;
      // Series that differ only in their owner would get one id, and the ledger would take one for the other's repeat.
      const id = [report.action, report.sessionId, report.key, first.exactTime].join('\0');
      const twin = reports.get(id);
      if (twin) addTo(twin, report);
      else reports.set(id, report);
    }
    this.groups = [];
    this.series = new Map();
    return [...reports.values()];
  }
}
