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

/**
 * Adds up the points that one export gives for one series, since a call's token types and cost arrive as separate
 * points but overlap and are priced together.
 */
export class JoinedPoints {
  private readonly groups = new Map<string, { report: Report; first: TelemetryRecord }>();

  add(report: Report, point: TelemetryRecord): void {
    const { action, sessionId, key, user, team, project } = report;
    const id = keyOf(action, sessionId ?? undefined, key, user, team, project, point.exactTime, point.temporality);
    const group = this.groups.get(id);
    if (!group) {
      this.groups.set(id, { report, first: point });
      return;
    }
    for (const fact of SUMMED_FACTS) {
      const value = report[fact];
      if (value !== undefined) group.report[fact] = (group.report[fact] ?? 0) + value;
    }
    // A type that appears in a later export starts later, so the earliest start names the series for good.
    if (point.startTime < group.first.startTime) group.first = point;
  }

  /** Gives the reports, and starts afresh for the next resource. */
  drain(): Report[] {
    const reports = [...this.groups.values()].map(({ report, first }) => {
      if (first.temporality === 'cumulative') {
        return Object.assign(report, { key: report.key + first.exactStartTime, cumulative: true as const });
      }
      // Machines with no session id can export in the same millisecond: the numbers tell them apart.
      const numbers = report.sessionId === null ? keyOf(...SUMMED_FACTS.map((fact) => report[fact])) : '';
      return Object.assign(report, { key: report.key + first.exactTime + numbers });
    });
    this.groups.clear();
    return reports;
  }
}
