import { Agent, request as post } from 'node:http';
import { connect } from 'node:http2';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Request } from './fleet.js';

export type Transport = 'grpc' | 'http' | 'json';

export interface Receiver {
  httpUrl: string;
  grpcUrl: string;
  /** An ingest key for each tenant. */
  keys: string[];
}

export interface Connection {
  /** Rejects unless the request is acknowledged. */
  send(request: Request): Promise<void>;
  close(): void;
}

const GRPC_SERVICES = { logs: 'logs.v1.Logs', traces: 'trace.v1.Trace', metrics: 'metrics.v1.Metrics' };

/** A Collector has no keys, and learns the tenant from a header. */
const headersOf = ({ keys }: Receiver, { tenant }: Request) => ({
  authorization: `Bearer ${keys[tenant] ?? ''}`,
  tenant: String(tenant),
});

function grpcConnection(receiver: Receiver): Connection {
  const session = connect(receiver.grpcUrl).on('error', () => undefined);
  const send = (request: Request) =>
    new Promise<void>((resolve, reject) => {
      const stream = session.request({
        ':method': 'POST',
        ':path': `/opentelemetry.proto.collector.${GRPC_SERVICES[request.signal]}Service/Export`,
        'content-type': 'application/grpc',
        te: 'trailers',
        ...headersOf(receiver, request),
      });
      let status: unknown;
      const note = (headers: Record<string, unknown>) => (status = headers['grpc-status']);
      stream.on('response', note).on('trailers', note).on('error', reject).resume();
      stream.on('close', () => (status === '0' ? resolve() : reject(new Error(`gRPC status ${String(status)}`))));
      const frame = Buffer.alloc(5);
      frame.writeUInt32BE(request.body.length, 1);
      stream.end(Buffer.concat([frame, request.body]));
    });
  return { send, close: () => session.close() };
}

function httpConnection(receiver: Receiver, type: string): Connection {
  const agent = new Agent({ keepAlive: true });
  const { hostname, port } = new URL(receiver.httpUrl);
  const send = (request: Request) =>
    new Promise<void>((resolve, reject) => {
      const headers = { 'content-type': type, ...headersOf(receiver, request) };
      post({ agent, hostname, port, method: 'POST', path: `/v1/${request.signal}`, headers }, (reply) => {
        const { statusCode = 0 } = reply;
        reply.resume().on('end', () => (statusCode === 200 ? resolve() : reject(new Error(`HTTP ${statusCode}`))));
      })
        .on('error', reject)
        .end(request.body);
    });
  return { send, close: () => agent.destroy() };
}

export const openConnection = (receiver: Receiver, transport: Transport): Connection =>
  transport === 'grpc'
    ? grpcConnection(receiver)
    : httpConnection(receiver, transport === 'json' ? 'application/json' : 'application/x-protobuf');

export interface Sending {
  transport: Transport;
  /** Each has one request in flight. */
  connections: number;
  recordsPerSecond?: number;
}

export const AGENTS: Sending = { transport: 'http', connections: 128 };
export const GATEWAYS: Sending = { transport: 'http', connections: 8 };

/** Resolves once every request is acknowledged. */
export async function sendAll(receiver: Receiver, requests: Iterable<Request>, sending: Sending): Promise<void> {
  const { transport, connections, recordsPerSecond = Infinity } = sending;
  const queue = requests[Symbol.iterator]();
  let due = performance.now();
  async function work(connection: Connection): Promise<void> {
    try {
      for (let next = queue.next(); !next.done; next = queue.next()) {
        const early = (due += (1000 * next.value.records) / recordsPerSecond) - performance.now();
        if (early > 0) await sleep(early);
        await connection.send(next.value);
      }
    } finally {
      connection.close();
    }
  }
  await Promise.all(Array.from({ length: connections }, () => work(openConnection(receiver, transport))));
}
