import { randomBytes, randomInt } from 'node:crypto';
import type { Signal } from '@fleetmeter/otlp';
import type { Blank, RecordedTurn } from './recorded-turns.js';

export const DEVELOPERS = 1000;
/** Each tenant's part of the developers. */
export const TENANT_SHARES = [0.7, 0.2, 0.07, 0.03];
export const TOKEN_KINDS = ['input', 'cache_read', 'cache_write', 'output', 'reasoning'] as const;

const TEAMS = 25;
const PROJECTS = 200;
const TURNS_PER_SESSION = 10;
/** Claude Code's recordings are replayed this many times as often as the others. */
export const CLAUDE_CODE_WEIGHT = 10;
/** Longer than any recording, so that one session's turns share no instant. */
const TURN_MS = 15_000;

export interface Request {
  /** An index of `TENANT_SHARES`. */
  tenant: number;
  signal: Signal;
  body: Buffer;
  records: number;
}

export interface Load {
  requests: Request[];
  records: number;
  /** The records that are not noise. */
  kept: number;
  /** What the mock models served, in the order of `TOKEN_KINDS`. */
  tokens: number[];
}

interface Session {
  recording: RecordedTurn;
  ids: Map<Blank, Buffer>;
  project: number;
  turnsLeft: number;
  clock: number;
}

interface Developer {
  tenant: number;
  team: number;
  id: string;
  recordings: RecordedTurn[];
  session?: Session;
}

const pick = <T>(from: T[]): T => from[randomInt(from.length)] as T;

let pool = Buffer.alloc(0);
function random(length: number): Buffer {
  if (pool.length < length) pool = randomBytes(65_536);
  const bytes = pool.subarray(0, length);
  pool = pool.subarray(length);
  return bytes;
}

/** Keeps the id's length, its punctuation, a prefix such as `toolu_` and an address's domain. */
function respelt(recorded: Buffer, digits = random(recorded.length).toString('hex')): Buffer {
  const spelt = Buffer.from(recorded);
  const end = recorded.includes('@') ? recorded.indexOf('@') : recorded.length;
  const start = recorded.indexOf('_') < end / 2 ? recorded.indexOf('_') + 1 : 0;
  for (let at = start; at < end; at++) if (spelt[at] !== 0x2d) spelt[at] = digits.charCodeAt(at % digits.length);
  return spelt;
}

/** No two real prompts or outputs are alike. This keeps the text's shape, and changes its small letters. */
function reworded(recorded: Buffer): Buffer {
  const letters = random(26);
  const text = Buffer.from(recorded);
  recorded.forEach((byte, at) => {
    const letter = letters[byte - 0x61];
    if (letter !== undefined) text[at] = 0x61 + (letter % 26);
  });
  return text;
}

const numbered = (recorded: Buffer, number: number) =>
  Buffer.from(recorded.toString().replace(/0+$/, (zeros) => String(number).padStart(zeros.length, '0')));

function fill(blank: Blank, developer: Developer, session: Session): Buffer {
  const { kind, recorded } = blank;
  const shift = session.clock - session.recording.startedAt;
  switch (kind) {
    case 'team':
      return numbered(recorded, developer.team);
    case 'project':
      return numbered(recorded, session.project);
    case 'developer':
      return respelt(recorded, developer.id);
    case 'session': {
      const id = session.ids.get(blank) ?? respelt(recorded);
      session.ids.set(blank, id);
      return id;
    }
    case 'turn':
      return respelt(recorded);
    case 'prose':
      return reworded(recorded);
    case 'bytes':
      return random(recorded.length);
    case 'iso':
      return Buffer.from(new Date(Date.parse(recorded.toString()) + shift).toISOString());
    case 'nanos': {
      const time = Buffer.allocUnsafe(8);
      time.writeBigUInt64LE(recorded.readBigUInt64LE() + BigInt(shift) * 1_000_000n);
      return time;
    }
  }
}

export interface LoadOptions {
  /** Leaves out the requests that are all noise, where only the stages behind sanitize are measured. */
  withoutNoise?: boolean;
  /** When the turns happen. */
  now?: number;
}

/** Developers who each have a session open, and who keep to one agent. */
export class Fleet {
  private readonly developers: Developer[];

  constructor(recordings: RecordedTurn[]) {
    const weighted = recordings.flatMap((recording) =>
      Array<string>(recording.scenario.agent === 'claude-code' ? CLAUDE_CODE_WEIGHT : 1).fill(recording.scenario.agent),
    );
    this.developers = TENANT_SHARES.flatMap((share, tenant) =>
      Array<number>(Math.round(share * DEVELOPERS)).fill(tenant),
    ).map((tenant, index) => ({
      tenant,
      team: index % TEAMS,
      id: randomBytes(32).toString('hex'),
      recordings: recordings.filter(({ scenario }) => scenario.agent === weighted[index % weighted.length]),
    }));
  }

  /** Whole turns, to at least this many records, as small requests. Turns overlap, and each keeps its own order. */
  load(records: number, { withoutNoise = false, now = Date.now() }: LoadOptions = {}): Load {
    const load: Load = { requests: [], records: 0, kept: 0, tokens: TOKEN_KINDS.map(() => 0) };
    const timed: [at: number, Request][] = [];
    for (let at = 0; load.records < records; at++) {
      const developer = pick(this.developers);
      const session = this.nextTurn(developer, now);
      const { pieces, scenario } = session.recording;
      const filled = new Map<Blank, Buffer>();
      pieces.forEach((piece, index) => {
        if (withoutNoise && piece.kept === 0) return;
        const body = Buffer.from(piece.body);
        for (const [site, blank] of piece.sites) {
          let bytes = filled.get(blank);
          if (!bytes) filled.set(blank, (bytes = fill(blank, developer, session)));
          body.set(bytes, site);
        }
        const request = { tenant: developer.tenant, signal: piece.signal, body, records: piece.records };
        timed.push([at + (DEVELOPERS * index) / pieces.length, request]);
        load.records += piece.records;
        load.kept += piece.kept;
      });
      load.tokens = TOKEN_KINDS.map((kind, index) => (load.tokens[index] ?? 0) + scenario.truth.expect[kind]);
    }
    load.requests = timed.sort(([a], [b]) => a - b).map(([, request]) => request);
    return load;
  }

  private nextTurn(developer: Developer, now: number): Session {
    if (!developer.session?.turnsLeft) {
      const recording = pick(developer.recordings);
      // Running totals would start again with each replay, which they never do within a session.
      const turnsLeft = recording.scenario.name.endsWith('/cumulative') ? 1 : TURNS_PER_SESSION;
      const project = developer.session?.project ?? randomInt(PROJECTS);
      developer.session = { recording, ids: new Map(), project, turnsLeft, clock: 0 };
    }
    const { session } = developer;
    session.turnsLeft--;
    session.clock = Math.max(session.clock + TURN_MS, now - randomInt(TURN_MS));
    return session;
  }
}
