import { sendRecorded, type Scenario } from '@fleetmeter/testing';
import type { Fleetmeter, TestTenant } from './fleetmeter.js';

/** Sends a scenario's requests one after another. */
export async function replay(fleetmeter: Fleetmeter, tenant: TestTenant, { requests }: Pick<Scenario, 'requests'>) {
  for (const request of requests) await sendRecorded(fleetmeter.httpUrl, tenant.ingestKey, request);
}

/** What the API must answer for a scenario, as far as its truth tells. */
export function expectedUsage({ truth: { expect } }: Scenario): Record<string, number> {
  return {
    input_tokens: expect.input,
    cache_read_tokens: expect.cache_read,
    cache_write_tokens: expect.cache_write,
    output_tokens: expect.output,
    reasoning_tokens: expect.reasoning,
    ...(expect.calls !== undefined && { calls: expect.calls }),
    ...(expect.errors !== undefined && { errors: expect.errors }),
  };
}

/** The tenant's all-time totals. */
export async function usageOf(fleetmeter: Fleetmeter, tenant: TestTenant): Promise<Record<string, number | null>> {
  const { body } = await fleetmeter.api('GET', `/api/tenants/${tenant.name}/usage`, undefined, tenant.readKey);
  return (body as { rows: Record<string, number | null>[] }).rows[0] ?? {};
}
