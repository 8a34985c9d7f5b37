import { toReports } from '@fleetmeter/agents';
import { readOrigin, type Message, type Stage } from '@fleetmeter/bus';
import type { Delivery, Ledger, Letter } from '@fleetmeter/ledger';
import { decodeRecords, halveRequest } from '@fleetmeter/otlp';
import type { TenantCache } from '@fleetmeter/tenancy';
import type { BatchAccount } from './batch-account.js';

/** Small records are many to a byte, and each costs kilobytes on its way into the database. */
const REPORTS_PER_TRANSACTION = 5000;

export class NormalizeStage implements Stage {
  readonly name = 'normalize';
  readonly from = 'clean';

  constructor(
    private readonly tenants: TenantCache,
    private readonly ledger: Ledger,
    private readonly publish: (letters: Letter[]) => Promise<void>,
    private readonly newAccount: () => BatchAccount,
  ) {}

  async handle(messages: Message[]): Promise<void> {
    const account = this.newAccount();
    let deliveries: Delivery[] = [];
    let room = REPORTS_PER_TRANSACTION;
    for (const { headers, value } of messages) {
      const { tenantId, keyId, receivedAt, signal } = readOrigin(headers);
      const tenant = await this.tenants.get(tenantId);
      const records = decodeRecords(signal, value);
      const reports = toReports(records, {
        labels: tenant?.settings.labels ?? [],
        notify: (kind, reason, agent) => account.note(tenantId, kind, reason, agent),
      });
      const delivery = { tenantId, keyId, receivedAt, reports };
      account.received(delivery, records.length);
      while (reports.length > room) {
        await this.record([...deliveries, { ...delivery, reports: reports.splice(0, room) }], account);
        [deliveries, room] = [[], REPORTS_PER_TRANSACTION];
      }
      deliveries.push(delivery);
      room -= reports.length;
    }
    await this.record(deliveries, account);
    account.settle();
  }

  split(message: Message): Message[] {
    return halveRequest(readOrigin(message.headers).signal, message.value).map((value) => ({ ...message, value }));
  }

  private async record(deliveries: Delivery[], account: BatchAccount): Promise<void> {
    const { refused, letters } = await this.ledger.record(deliveries);
    for (const { tenantId, reason, agent } of refused) account.note(tenantId, 'skipped', reason, agent);
    await this.publish(letters);
  }
}
