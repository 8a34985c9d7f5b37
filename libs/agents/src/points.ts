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

interface Group {
  report: Report;
  first: TelemetryRecord;
  start: number;
}

const completes = ({ report: known, first }: Group, report: Report, point: TelemetryRecord): boolean =>
  Math.abs(point.time - first.time) < EXPORT_SPREAD_MS &&
  SUMMED_FACTS.every((fact) => known[fact] === undefined || report[fact] === undefined);

/** The sum of several people's, teams' or labels' points is none of theirs. */
function addTo(sum: Report, part: Report): void {
  for (const fact of SUMMED_FACTS) {
    const value = part[fact];
    if (value !== undefined) sum[fact] = (sum[fact] ?? 0) + value;
  }
  for (const owner of ['user', 'team', 'project'] as const) if (sum[owner] !== part[owner]) sum[owner] = undefined;
  sum.labels &&= Object.fromEntries(Object.entries(sum.labels).filter(([name, value]) => part.labels?.[name] === value));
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
  private readonly latest = new Map<string, Group>();
  private readonly byInstant = new Map<string, Group>();
  /** The metric that first gave each series each number. */
  private readonly givers = new Map<string, string>();

  add(report: Report, point: TelemetryRecord): void {
    const { action, sessionId, key, user, team, project } = report;
    const series = keyOf(action, sessionId ?? undefined, key, user, team, project, point.temporality);
    const numbers = series + keyOf(...SUMMED_FACTS.map((fact) => report[fact]));
    // The same tokens again, under a second name.
    if ((this.givers.get(numbers) ?? point.name) !== point.name) return;
    this.givers.set(numbers, point.name);
    const latest = this.latest.get(series);
    let group = this.byInstant.get(series + point.exactTime);
    if (!group && latest && completes(latest, report, point)) group = latest;
    if (group) {
      addTo(group.report, report);
      // A type that appears in a later export starts later, so the earliest start names the series for good.
      group.start = Math.min(group.start, point.startTime);
    } else {
      group = { report, first: point, start: point.startTime };
      this.groups.push(group);
    }
    this.latest.set(series, group);
    this.byInstant.set(series + point.exactTime, group);
  }

  /** Gives the reports, and starts afresh for the next resource. */
  drain(): Report[] {
    const reports = new Map<string, Report>();
    for (const group of this.groups) {
      const { report, first } = group;
      report.key = finalKeyOf(group);
      if (first.temporality === 'cumulative') report.cumulative = true;
      // Series that differ only in their owner would get one id, and the ledger would take one for the other's repeat.
      const id = keyOf(report.action, report.sessionId ?? undefined, report.key, first.exactTime);
      const twin = reports.get(id);
      if (twin) addTo(twin, report);
      else reports.set(id, report);
    }
    this.groups = [];
    this.givers.clear();
    this.latest.clear();
    this.byInstant.clear();
    return [...reports.values()];
  }
}
