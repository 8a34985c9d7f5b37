import type { Diagnostics } from '@fleetmeter/diagnostics';
import type { Delivery } from '@fleetmeter/ledger';
import type { StageCounters } from '@fleetmeter/runtime';

const LAG_BANDS: [underMs: number, name: string][] = [
  [2000, 'under 2 s'],
  [10_000, '2 to 10 s'],
  [60_000, '10 to 60 s'],
  [600_000, '1 to 10 min'],
];

const lagBandOf = (ms: number) => LAG_BANDS.find(([underMs]) => ms < underMs)?.[1] ?? 'over 10 min';

interface Note {
  tenantId: number;
  kind: 'warning' | 'skipped';
  reason: string;
  agent: string;
}

/** What became of one batch's records. Nothing is told until the batch has committed, so a retry is not counted. */
export class BatchAccount {
  private readonly notes: Note[] = [];
  private readonly deliveries: [Delivery, records: number][] = [];

  constructor(
    private readonly counters: StageCounters,
    private readonly diagnostics: Diagnostics,
  ) {}

  received(delivery: Delivery, records: number): void {
    this.deliveries.push([delivery, records]);
  }

  note(tenantId: number, kind: Note['kind'], reason: string, agent: string): void {
    this.notes.push({ tenantId, kind, reason, agent });
  }

  settle(): void {
    let unsettled = 0;
    for (const [delivery, records] of this.deliveries) {
      unsettled += records;
      this.diagnostics.note(delivery.tenantId, 'lag', lagBandOf(Date.now() - delivery.receivedAt), records);
      this.noteSenders(delivery);
    }
    for (const { tenantId, kind, reason, agent } of this.notes) {
      this.diagnostics.note(tenantId, kind, reason, 1, agent);
      // One record can give several reports, and each can be skipped.
      if (kind !== 'skipped' || unsettled === 0) continue;
      this.counters.dropped(reason, 1);
      unsettled--;
    }
    this.counters.forwarded(unsettled);
  }

  /** A request's reports nearly always share their agent and source, so they are noted run by run. */
  private noteSenders({ tenantId, reports }: Delivery): void {
    let start = 0;
    reports.forEach(({ agent, source }, index) => {
      const next = reports[index + 1];
      if (next?.agent === agent && next.source === source) return;
      this.diagnostics.note(tenantId, 'seen', source, index + 1 - start, agent);
      start = index + 1;
    });
  }
}
