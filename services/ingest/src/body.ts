import type { Readable } from 'node:stream';
import { unzipSync } from 'node:zlib';
import { LIMITS, pastLimit } from '@fleetmeter/otlp';
import { codeOf } from '@fleetmeter/runtime';
import type { Claim } from './in-flight.js';
import { printable, Refusal } from './refusal.js';

export const ENCODINGS = ['identity', 'gzip', 'deflate'];

/** Room is claimed before inflating, and most bodies need only the first of these. */
const INFLATED_SIZES = [512 * 1024, 4 * 1024 * 1024, LIMITS.bodyBytes];
/** This many are joined into one, or a body that comes a byte at a time would take a hundred times its size. */
const MAX_CHUNKS = 128;

const disconnected = () => new Refusal('disconnected', 'the sender went away before the body was complete');

/** Reads a body into claimed memory, and pauses the sender while there is no room. After a refusal the rest is discarded. */
export function readBody(stream: Readable, maxBytes: number, claim: Claim, timeoutMs: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (stream.destroyed) throw disconnected();
    const chunks: Buffer[] = [];
    let size = 0;
    let joined = 0;
    let room: Promise<void> | undefined;

    const onData = (chunk: Buffer) => {
      size += chunk.length;
      if (size > maxBytes) {
        fail(pastLimit('too_large'));
        return;
      }
      if (chunks.push(chunk) - joined === MAX_CHUNKS) joined = chunks.push(Buffer.concat(chunks.splice(joined)));
      room = claim.grow(chunk.length);
      if (!room) return;
      stream.pause();
      room.then(() => stream.resume(), fail);
    };
    const onEnd = () => {
      stopReading();
      const body = chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks, size);
      resolve(room ? room.then(() => body) : body);
    };
    const onClose = () => fail(disconnected());
    const timer = setTimeout(() => {
      fail(new Refusal('slow_sender', `the body did not arrive within the limit of ${timeoutMs} ms`));
    }, timeoutMs);

    function stopReading() {
      clearTimeout(timer);
      stream.off('data', onData).off('end', onEnd).off('close', onClose);
    }
    function fail(error: Error) {
      stopReading();
      stream.resume();
      reject(error);
    }
    stream.on('data', onData).on('end', onEnd).on('close', onClose);
  });
}

export function isCompressed(encoding = ''): boolean {
  const name = encoding.toLowerCase() || 'identity';
  if (ENCODINGS.includes(name)) return name !== 'identity';
  throw new Refusal('unknown_encoding', `the encoding "${printable(name)}" is not one of ${ENCODINGS.join(', ')}`);
}

/** Inflates gzip or deflate into claimed memory, and stops on passing the limit. */
export async function inflate(packed: Buffer, claim: Claim): Promise<Buffer> {
  for (const maxOutputLength of INFLATED_SIZES) {
    await claim.grow(maxOutputLength);
    let body: Buffer | undefined;
    try {
      return (body = unzipSync(packed, { maxOutputLength }));
    } catch (error) {
      if (codeOf(error) !== 'ERR_BUFFER_TOO_LARGE') {
        throw new Refusal('bad_compression', 'the body is not the gzip or deflate data that its encoding says');
      }
    } finally {
      claim.shrink(maxOutputLength - (body?.length ?? 0));
    }
  }
  throw pastLimit('too_large');
}
