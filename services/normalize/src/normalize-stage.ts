import { toReports } from '@fleetmeter/agents';
import { readOrigin, type Message, type Stage } from '@fleetmeter/bus';
import type { Delivery, Ledger, Letter } from '@fleetmeter/ledger';
import { decodeRecords, halveRequest } from '@fleetmeter/otlp';
import type { TenantCache } from '@fleetmeter/tenancy';
import type { BatchAccount } from './batch-account.js';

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
    const deliveries: Delivery[] = [];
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
      deliveries.push(delivery);
    }
    const { refused, letters } = await this.ledger.record(deliveries);
    for (const { tenantId, reason, agent } of refused) account.note(tenantId, 'skipped', reason, agent);
    account.settle();
    await this.publish(letters);
  }

  split(message: Message): Message[] {
    return halveRequest(readOrigin(message.headers).signal, message.value).map((value) => ({ ...message, value }));
  }
}
