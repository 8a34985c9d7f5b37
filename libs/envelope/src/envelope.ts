import { MAX_MESSAGE_BYTES, type Message } from '@fleetmeter/bus';
import {
  fitJsonObject,
  halveRequest,
  Reader,
  SIGNALS,
  splitRequest,
  WIRE,
  Writer,
  type Signal,
} from '@fleetmeter/otlp';
import { PermanentError } from '@fleetmeter/runtime';
import type { Keyring } from '@fleetmeter/secrets';
import { compress, decompress, WORTH_COMPRESSING_BYTES } from './codec.js';

/** What ingest learnt from the credential and the clock. */
export interface Sender {
  tenantId: number;
  keyId: number;
  /** Milliseconds since the epoch. */
  receivedAt: number;
  /** The team and the user's pseudonym that are bound to the key. */
  team: string | null;
  user: string | null;
}

export type Content =
  /** A well-formed OTLP export request, as protobuf. */
  | { kind: 'otlp'; signal: Signal; body: Buffer }
  /** The same, from an archive line. `archivedAt` is when it was first received, where the line says so. */
  | { kind: 'archive'; signal: Signal; archivedAt: number | null; body: Buffer }
  /** One JSON object, posted to the route of `agent`, which may be any name. */
  | { kind: 'hook'; agent: string; body: Buffer };

export type Envelope = Sender & Content;

/** Leaves room for the other fields, the seal, and the little that compressing adds to random bytes. */
const MAX_BODY_BYTES = MAX_MESSAGE_BYTES - 16_384;

/** The tags of `RawContent` in `proto/topics.proto`. */
const RAW = {
  body: (1 << 3) | WIRE.delimited,
  bodySize: (2 << 3) | WIRE.varint,
  team: (3 << 3) | WIRE.delimited,
  user: (4 << 3) | WIRE.delimited,
  agent: (5 << 3) | WIRE.delimited,
  archivedAt: (6 << 3) | WIRE.varint,
};

const contextOf = ({ tenant, key, received, kind, signal }: Message['headers']) =>
  ['raw', tenant, key, received, kind, signal].join(' ');

/**
 * The messages of the `raw` topic for one body, each of which stands alone. `onCut` hears of each record that fitted
 * only with its long strings and lists cut. A hook's body is checked here; an OTLP body must be known to be well formed.
 */
export function sealEnvelope(keyring: Keyring, envelope: Envelope, onCut?: () => void): Message[] {
  const pieces =
    envelope.kind === 'hook'
      ? [fitJsonObject(envelope.body, MAX_BODY_BYTES, onCut)]
      : splitRequest(envelope.signal, envelope.body, MAX_BODY_BYTES, onCut);
  return pieces.map((piece) => sealPiece(keyring, envelope, piece));
}

/** The message as two, so that a bad record can be told from its neighbours; none for a single record. */
export function halveEnvelope(keyring: Keyring, message: Message): Message[] {
  const envelope = openEnvelope(keyring, message);
  if (envelope.kind === 'hook') return [];
  return halveRequest(envelope.signal, envelope.body).map((half) => sealPiece(keyring, envelope, half));
}

/** The message's value under the keyring's current key. Throws as `openEnvelope` does. */
export const resealEnvelope = (keyring: Keyring, { value, headers }: Message): Buffer =>
  keyring.seal(keyring.open(value, contextOf(headers)), contextOf(headers));

function sealPiece(keyring: Keyring, envelope: Envelope, body: Buffer): Message {
  const headers: Message['headers'] = {
    tenant: String(envelope.tenantId),
    key: String(envelope.keyId),
    received: String(envelope.receivedAt),
    kind: envelope.kind,
  };
  const packed = body.length < WORTH_COMPRESSING_BYTES ? body : compress(body);
  const content = new Writer(packed.length + 128).bytes(RAW.body, packed);
  if (packed !== body) content.int(RAW.bodySize, body.length);
  if (envelope.team !== null) content.string(RAW.team, envelope.team);
  if (envelope.user !== null) content.string(RAW.user, envelope.user);
  if (envelope.kind === 'hook') content.string(RAW.agent, envelope.agent);
  else headers.signal = envelope.signal;
  if (envelope.kind === 'archive' && envelope.archivedAt !== null) content.int(RAW.archivedAt, envelope.archivedAt);
  return { headers, value: keyring.seal(content.finish(), contextOf(headers)) };
}

/** Throws a `PermanentError` where the key is unknown, or the value or a header was altered. */
export function openEnvelope(keyring: Keyring, { value, headers }: Message): Envelope {
  const { packed, bodySize, team, user, agent, archivedAt } = readContent(keyring.open(value, contextOf(headers)));
  const body = bodySize > 0 ? decompress(packed, bodySize) : packed;
  const [tenantId, keyId, receivedAt] = [Number(headers.tenant), Number(headers.key), Number(headers.received)];
  const { kind } = headers;
  const signal = SIGNALS.find((name) => name === headers.signal);
  if (kind === 'otlp' && signal) return { tenantId, keyId, receivedAt, team, user, body, kind, signal };
  if (kind === 'archive' && signal) return { tenantId, keyId, receivedAt, team, user, body, kind, signal, archivedAt };
  if (kind === 'hook') return { tenantId, keyId, receivedAt, team, user, body, kind, agent };
  throw new PermanentError('bad_headers', 'the message is of an unknown kind or signal');
}

function readContent(bytes: Buffer) {
  let packed = bytes.subarray(0, 0);
  let bodySize = 0;
  let agent = '';
  let team: string | null = null;
  let user: string | null = null;
  let archivedAt: number | null = null;
  for (const reader = new Reader(bytes); reader.pos < bytes.length;) {
    const tag = reader.varint();
    if (tag === RAW.body) packed = reader.slice();
    else if (tag === RAW.bodySize) bodySize = reader.varint();
    else if (tag === RAW.team) team = reader.string();
    else if (tag === RAW.user) user = reader.string();
    else if (tag === RAW.agent) agent = reader.string();
    else if (tag === RAW.archivedAt) archivedAt = reader.varint();
    else reader.skip(tag);
  }
  return { packed, bodySize, team, user, agent, archivedAt };
}
