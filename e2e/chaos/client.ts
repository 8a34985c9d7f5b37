import { Client, credentials, Metadata, status } from '@grpc/grpc-js';

export const TRANSPORTS = ['http', 'grpc'] as const;
export type Transport = (typeof TRANSPORTS)[number];

export interface Refusal {
  transport: Transport;
  /** HTTP's number, gRPC's name, or what became of the connection. */
  status: string;
  hasRetryHint: boolean;
  heldMs: number;
}

type Answer = Pick<Refusal, 'status' | 'hasRetryHint'> | undefined;

const EXPORT_LOGS = '/opentelemetry.proto.collector.logs.v1.LogsService/Export';
const TIMEOUT_MS = 30_000;
const same = (bytes: Buffer) => bytes;

/** Offers a request once, over connections that it keeps open as an agent does. */
export class IngestClient {
  private readonly grpc;

  constructor(
    private readonly httpUrl: string,
    grpcUrl: string,
  ) {
    this.grpc = new Client(new URL(grpcUrl).host, credentials.createInsecure(), {
      'grpc.initial_reconnect_backoff_ms': 100,
      'grpc.max_reconnect_backoff_ms': 500,
      'grpc.enable_http_proxy': 0,
    });
  }

  /** Gives nothing once the request is acknowledged. */
  async offer(transport: Transport, key: string, body: Buffer): Promise<Refusal | undefined> {
    const began = performance.now();
    const answer = await (transport === 'http' ? this.overHttp(key, body) : this.overGrpc(key, body));
    return answer && { ...answer, transport, heldMs: Math.round(performance.now() - began) };
  }

  close(): void {
    this.grpc.close();
  }

  private async overHttp(key: string, body: Buffer): Promise<Answer> {
    try {
      const response = await fetch(`${this.httpUrl}/v1/logs`, {
        method: 'POST',
        headers: { authorization: `Bearer ${key}`, 'content-type': 'application/x-protobuf' },
        body,
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      await response.arrayBuffer();
      if (response.ok) return undefined;
      return { status: String(response.status), hasRetryHint: response.headers.has('retry-after') };
    } catch (error) {
      return { status: String((error as { cause?: Error }).cause ?? (error as Error)), hasRetryHint: false };
    }
  }

  private overGrpc(key: string, body: Buffer): Promise<Answer> {
    const metadata = new Metadata();
    metadata.set('authorization', `Bearer ${key}`);
    return new Promise((resolve) => {
      this.grpc.makeUnaryRequest(
        EXPORT_LOGS,
        same,
        same,
        body,
        metadata,
        { deadline: Date.now() + TIMEOUT_MS },
        (error) => {
          const hasRetryHint = String(error?.metadata.get('grpc-status-details-bin')).includes('google.rpc.RetryInfo');
          resolve(error ? { status: status[error.code], hasRetryHint } : undefined);
        },
      );
    });
  }
}
