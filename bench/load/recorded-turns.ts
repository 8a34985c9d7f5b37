import { toReports, USER_KEYS } from '@fleetmeter/agents';
import {
  checkRequest,
  decodeRecords,
  halveRequest,
  jsonToProtobuf,
  protobufToJson,
  type Signal,
  type TelemetryRecord,
} from '@fleetmeter/otlp';
import { cleanRecords, payloadOf, PLAIN_SENDER, scenarios, testSanitizer, type Scenario } from '@fleetmeter/testing';

/** What a replay writes over: text that belongs to a developer, session or turn, prose, an id's bytes, or a time. */
const KINDS = ['team', 'project', 'developer', 'session', 'prose', 'turn', 'bytes', 'nanos', 'iso'] as const;
export type BlankKind = (typeof KINDS)[number];

export interface Blank {
  kind: BlankKind;
  recorded: Buffer;
}

/** One small request of a recording. */
export interface Piece {
  signal: Signal;
  body: Buffer;
  records: number;
  /** How many of them are not noise. */
  kept: number;
  sites: [at: number, blank: Blank][];
}

/** A recording, ready to be replayed as one turn of a longer session. */
export interface RecordedTurn {
  scenario: Scenario;
  pieces: Piece[];
  startedAt: number;
}

/** Halving down to this leaves requests of about 10 records. */
const MOST_RECORDS = 16;
const LABELS = { team: 'team-00', project: 'repository-000', 'user.email': '0000000000000000@example.com' };
const RANDOM_TEXT = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{16,}/g;
const ISO_TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/g;
/** A shorter one could occur by chance. */
const SHORTEST_TEXT = 7;

const sanitizer = testSanitizer();
const sanitize = (signal: Signal, body: Buffer) => sanitizer.sanitize({ ...PLAIN_SENDER, kind: 'otlp', signal, body });

/** The recordings were made with no labels and nobody signed in. A fleet has both. */
function labelled(signal: Signal, body: Buffer): Buffer {
  const request = protobufToJson(signal, body) as Record<string, { resource: { attributes: object[] } }[]>;
  const labels = Object.entries(LABELS).map(([key, stringValue]) => ({ key, value: { stringValue } }));
  for (const { resource } of Object.values(request).flat()) resource.attributes.push(...labels);
  return jsonToProtobuf(signal, Buffer.from(JSON.stringify(request)));
}

function small(signal: Signal, body: Buffer): Buffer[] {
  const halves = checkRequest(signal, body) > MOST_RECORDS ? halveRequest(signal, body) : [];
  return halves.length > 0 ? halves.flatMap((half) => small(signal, half)) : [body];
}

/** Prompts, outputs, paths and the like. JSON is left out, since adapters read it, and so are ids and names. */
function droppedTexts(records: TelemetryRecord[], clean: TelemetryRecord[]): unknown[] {
  const names = records.map(({ name, scope, attributes, resource }) => [
    [name, scope, attributes['event.name'], resource['service.name']],
    Object.keys({ ...attributes, ...resource }),
  ]);
  const meaningful = JSON.stringify([names, clean]);
  return records
    .flatMap(({ attributes, resource }) => Object.values({ ...attributes, ...resource }))
    .filter(
      (value) => typeof value === 'string' && !/^[[{]|^[\da-f-]+$|^[a-z]+$/i.test(value) && !meaningful.includes(value),
    );
}

/** In order of precedence, where two overlap. */
function blanksIn(signal: Signal, body: Buffer): Blank[] {
  const records = decodeRecords(signal, body);
  const clean = cleanRecords(sanitize(signal, body));
  const reports = toReports(clean, { labels: [], notify: () => undefined });
  const text = JSON.stringify(records.map((record) => [record.resource, record.attributes, record.body]));
  const found = (pattern: RegExp) => text.match(pattern) ?? [];
  const of = (kind: BlankKind, values: unknown[], encoding: BufferEncoding = 'utf8') =>
    [...new Set(values)].flatMap((value) =>
      typeof value === 'string' && value.length >= SHORTEST_TEXT
        ? { kind, recorded: Buffer.from(value, encoding) }
        : [],
    );
  const identities = records.flatMap((record) => USER_KEYS.map((key) => record.attributes[key]));
  const sessions = reports.map((report) => report.sessionId);
  const actions = reports.flatMap((report) => [report.requestId, report.toolCallId, report.promptId]);
  const spans = records.flatMap((record) => [record.traceId, record.spanId, record.parentSpanId]);
  const times = records.flatMap((record) => [record.exactTime, record.exactStartTime]);
  return [
    ...of('team', [LABELS.team]),
    ...of('project', [LABELS.project]),
    ...of('developer', [LABELS['user.email'], ...identities]),
    ...of('session', sessions),
    ...of('prose', droppedTexts(records, clean)),
    ...of('turn', [...actions, ...found(RANDOM_TEXT)]),
    ...of('bytes', spans, 'hex'),
    ...of('nanos', times, 'hex'),
    ...of('iso', found(ISO_TIME)),
  ];
}

function sitesIn(body: Buffer, blanks: Blank[]): Piece['sites'] {
  const sites: Piece['sites'] = [];
  const taken = Buffer.alloc(body.length);
  for (const blank of blanks) {
    for (let at = body.indexOf(blank.recorded); at >= 0; at = body.indexOf(blank.recorded, at + 1)) {
      const end = at + blank.recorded.length;
      if (taken[at] || taken[end - 1]) continue;
      taken.fill(1, at, end);
      sites.push([at, blank]);
    }
  }
  return sites;
}

function turnOf(scenario: Scenario): RecordedTurn {
  const requests = scenario.requests.map(payloadOf).flatMap((payload) => {
    if (payload.kind !== 'otlp') return [];
    const { signal } = payload;
    return small(signal, labelled(signal, payload.body)).map((body) => ({
      signal,
      body,
      blanks: blanksIn(signal, body),
    }));
  });
  // One value is one blank throughout, so that what matched in the recording matches in each replay.
  const all = requests.flatMap(({ blanks }) => blanks);
  const named = all.filter(({ kind }) => kind === 'session');
  // Its first kind holds: a person's address looks like prose in a request that is all noise.
  const lastToFirst = all.toSorted((a, b) => KINDS.indexOf(b.kind) - KINDS.indexOf(a.kind));
  const shared = new Map(lastToFirst.map((blank) => [blank.recorded.toString('hex'), blank]));
  const pieces = requests.map(({ signal, body, blanks }) => {
    const own = [...new Set([...named, ...blanks].map((blank) => shared.get(blank.recorded.toString('hex')) ?? blank))];
    const records = checkRequest(signal, body);
    return { signal, body, records, kept: sanitize(signal, body).kept, sites: sitesIn(body, own) };
  });
  const times = pieces.flatMap(({ signal, body }) => decodeRecords(signal, body)).map((r) => r.time || r.startTime);
  return {
    scenario,
    pieces: pieces.filter(({ records }) => records > 0),
    startedAt: Math.min(...times.filter(Boolean)),
  };
}

/** Every recording of these agents, or of all, that is OTLP alone: a Collector takes no hooks. */
export const recordedTurns = (agents: string[] = []): RecordedTurn[] =>
  scenarios(...agents)
    .filter(({ requests }) => requests.every(({ signal }) => signal !== 'hook'))
    .map(turnOf);
