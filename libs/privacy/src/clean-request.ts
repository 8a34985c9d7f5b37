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
  agent: string;
  scope: string;
  filter: AttributeFilter;
  start: number;
  resourceMark: number;
  scopeMark: number;
}

/** Each agent gets a copy of the resource, so their number bounds how much a request can grow. */
const MAX_AGENTS_PER_RESOURCE = 16;

/** The request being written. A resource is begun by its first record, so one that holds only noise costs nothing. */
export class CleanRequest {
  readonly resources: CleanResource[] = [];
  private readonly writer: Writer;
  /** What the resource being read has become: one for each agent and scope in it, and nearly always just one. */
  private open: OpenResource[] = [];

  constructor(
    private readonly pass: Pass,
    capacity: number,
  ) {
    this.writer = new Writer(capacity);
  }

  hasRoomFor({ id }: Agent): boolean {
    return this.open.length < MAX_AGENTS_PER_RESOURCE || this.open.some(({ agent }) => agent === id);
  }

  /** Gives the filter, and with it the writer, for a record of that agent and scope. */
  enter(resource: AttributeList, agent: Agent, scope: string, isOurs: boolean): AttributeFilter {
    for (const open of this.open) if (open.agent === agent.id && open.scope === scope) return open.filter;
    const writer = this.open.length === 0 ? this.writer : new Writer();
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
    this.open.push({ agent: agent.id, scope, filter, start, resourceMark, scopeMark });
    return filter;
  }

  closeResource(): void {
    for (const { filter, start, scopeMark, resourceMark } of this.open) {
      const bytes = filter.writer.end(scopeMark).end(resourceMark).finish().subarray(start);
      this.resources.push({ bytes, session: filter.session });
    }
    this.open = [];
  }
}
