import { protobufToJson } from '@fleetmeter/otlp';
import type { Request } from './fleet.js';

const GATEWAY_RECORDS = 512;

/** As a gateway for each tenant sends them: agents' requests joined, until one more would pass 512 records. */
export function batched(requests: Request[]): Request[] {
  const batches: Request[][] = [];
  const open = new Map<string, { parts: Request[]; records: number }>();
  for (const request of requests) {
    const route = `${request.tenant} ${request.signal}`;
    let batch = open.get(route);
    if (!batch || batch.records + request.records > GATEWAY_RECORDS) {
      open.set(route, (batch = { parts: [], records: 0 }));
      batches.push(batch.parts);
    }
    batch.parts.push(request);
    batch.records += request.records;
  }
  return batches.map((parts) =>
    Object.assign({}, parts[0], {
      body: Buffer.concat(parts.map(({ body }) => body)),
      records: parts.reduce((sum, { records }) => sum + records, 0),
    }),
  );
}

export const asJson = (requests: Request[]): Request[] =>
  requests.map((request) => ({
    ...request,
    body: Buffer.from(JSON.stringify(protobufToJson(request.signal, request.body))),
  }));
