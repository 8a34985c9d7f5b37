import type { Reader } from './reader.js';

const SLOT_BITS = 12;
const MAX_BYTES = 64;

/**
 * Gives the same string for the same short bytes. Keys and most values repeat from record to record, and comparing
 * them costs less than decoding them again. Its size is fixed: a newcomer takes the place of what shares its slot.
 */
export class StringCache {
  private readonly slots = new Array<string>(1 << SLOT_BITS).fill('');

  /** Reads a length-delimited field as `Reader.string` does. */
  read(reader: Reader): string {
    const end = reader.delimited();
    const start = reader.pos;
    reader.pos = end;
    return this.get(reader.bytes, start, end);
  }

  get(bytes: Buffer, start: number, end: number): string {
    const length = end - start;
    if (length > MAX_BYTES) return bytes.toString('utf8', start, end);
    let hash = length;
    for (let at = end - 1, step = (length >> 3) + 1; at >= start; at -= step) {
      hash = Math.imul(hash ^ (bytes[at] ?? 0), 0x9e3779b1);
    }
    const slot = hash >>> (32 - SLOT_BITS);
    const known = this.slots[slot] ?? '';
    if (known.length === length) {
      let same = 0;
      while (same < length && known.charCodeAt(same) === bytes[start + same]) same++;
      if (same === length) return known;
    }
    const text = bytes.toString('utf8', start, end);
    // Only where each byte became one character can the two be compared.
    if (text.length === length) this.slots[slot] = text;
    return text;
  }
}
