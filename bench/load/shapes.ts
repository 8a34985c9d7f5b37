import { brotliCompressSync, constants } from 'node:zlib';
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

/** Plain bytes over compressed bytes, each request by itself. */
export function compressibility(requests: Pick<Request, 'body'>[]): number {
  const params = { [constants.BROTLI_PARAM_QUALITY]: 0 };
  const sizeOf = (pack: (body: Buffer) => Buffer) => requests.reduce((sum, { body }) => sum + pack(body).length, 0);
  return sizeOf((body) => body) / sizeOf((body) => brotliCompressSync(body, { params }));
}
