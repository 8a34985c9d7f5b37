import type { TranscriptCall } from './transcript.js';

/** Ingest's HTTP port. It retries what can be retried, and throws the rest. */
export interface Ingest {
  post<Answer>(path: string, body: string | Buffer, type?: string): Promise<Answer>;
}

const MAX_CALLS = 500;
const MAX_BYTES = 512 * 1024;

/** Gathers transcript calls into hook bodies. */
export class CallUpload {
  sent = 0;
  private calls: string[] = [];
  private bytes = 0;

  constructor(private readonly ingest: Ingest) {}

  async add(call: TranscriptCall): Promise<void> {
    const json = JSON.stringify(call);
    this.calls.push(json);
    this.bytes += Buffer.byteLength(json);
    if (this.calls.length >= MAX_CALLS || this.bytes >= MAX_BYTES) await this.flush();
  }

  async flush(): Promise<void> {
    const { calls } = this;
    if (calls.length === 0) return;
    [this.calls, this.bytes] = [[], 0];
    await this.ingest.post('/v1/hooks/claude-code', `{"hook_event_name":"Transcript","calls":[${calls.join()}]}`);
    this.sent += calls.length;
  }
}

const ARCHIVE_BATCH_BYTES = 2 * 1024 * 1024;
const NEWLINE = Buffer.from('\n');

/** Gathers archive lines into bodies. Ingest parses them, and says how many it took. */
export class ArchiveUpload {
  readonly totals = { imported: 0, records: 0, skipped_raw: 0 };
  private lines: Buffer[] = [];
  private bytes = 0;

  constructor(private readonly ingest: Ingest) {}

  async add(line: Buffer): Promise<void> {
    if (this.bytes + line.length > ARCHIVE_BATCH_BYTES) await this.flush();
    this.lines.push(line, NEWLINE);
    this.bytes += line.length + 1;
  }

  async flush(): Promise<void> {
    if (this.bytes === 0) return;
    const body = Buffer.concat(this.lines);
    [this.lines, this.bytes] = [[], 0];
    const answer = await this.ingest.post<typeof this.totals>('/v1/archive', body, 'application/x-ndjson');
    this.totals.imported += answer.imported;
    this.totals.records += answer.records;
    this.totals.skipped_raw += answer.skipped_raw;
  }
}
