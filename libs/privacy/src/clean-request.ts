import { TAG, Writer } from '@fleetmeter/otlp';
import { AttributeFilter } from './attribute-filter.js';
import type { AttributeList } from './attribute-list.js';
import type { Agent, Pass } from './pass.js';

/** One resource with its records, which is a whole export request too. */
export interface CleanResource {
  bytes: Buffer;
  /** The first session named in it; empty where there is none. */
  session: string;
}

interface OpenResource {
  agent: Agent;
  scope: string;
  filter: AttributeFilter;
  start: number;
  resourceMark: number;
  scopeMark: number;
}

/** The request being written. A resource is begun by its first record, so one that holds only noise costs nothing. */
export class CleanRequest {
  readonly writer: Writer;
  private open: OpenResource | undefined;
  private readonly written: { start: number; end: number; session: string }[] = [];

  constructor(
    private readonly pass: Pass,
    capacity: number,
  ) {
    this.writer = new Writer(capacity);
  }

  /** Makes room for a record, and gives the filter for its attributes. */
  enter(resource: AttributeList, agent: Agent, scope: string, isOurs: boolean): AttributeFilter {
    if (this.open?.agent.id === agent.id && this.open.scope === scope) return this.open.filter;
    this.closeResource();
    const { writer } = this;
    const filter = new AttributeFilter(this.pass, agent.policy, writer, isOurs);
    const start = writer.length;
    // The three signals number their resources and scopes alike.
    const resourceMark = writer.begin(TAG.ExportLogsServiceRequest.resourceLogs);
    const attributesMark = writer.begin(TAG.ResourceLogs.resource);
    filter.writeResource(TAG.Resource.attributes, resource, agent.id);
    const scopeMark = writer.end(attributesMark).begin(TAG.ResourceLogs.scopeLogs);
    if (scope) {
      const nameMark = writer.begin(TAG.ScopeLogs.scope);
      writer.string(TAG.InstrumentationScope.name, scope).end(nameMark);
    }
    this.open = { agent, scope, filter, start, resourceMark, scopeMark };
    return filter;
  }

  closeResource(): void {
    if (!this.open) return;
    const { start, scopeMark, resourceMark, filter } = this.open;
    this.written.push({ start, end: this.writer.end(scopeMark).end(resourceMark).length, session: filter.session });
    this.open = undefined;
  }

  finish(): CleanResource[] {
    const bytes = this.writer.finish();
    return this.written.map(({ start, end, session }) => ({ bytes: bytes.subarray(start, end), session }));
  }
}
