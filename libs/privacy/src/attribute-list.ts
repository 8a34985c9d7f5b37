import { Reader, readValue, StringCache, TAG, type Value } from '@fleetmeter/otlp';
import { isQuiet } from './scrub.js';
import { MAX_TEXT_LENGTH } from './scrubber.js';

const { AnyValue, KeyValue } = TAG;
const NO_VALUE = -1;
const keyCache = new StringCache();

/** The attributes of one record or resource, left on the wire. Keys are decoded once asked for, values one by one. */
export class AttributeList {
  length = 0;
  /** Where each attribute's field starts, at its tag, and ends. */
  private readonly starts: number[] = [];
  private readonly ends: number[] = [];
  private readonly names: string[] = [];
  private readonly valueStarts: number[] = [];
  /** Whether it is one key and then one value, with no other field in which text could hide. */
  private readonly regular: boolean[] = [];
  private indexed = 0;
  private readonly reader: Reader;

  constructor(readonly bytes: Buffer) {
    this.reader = new Reader(bytes);
  }

  clear(): void {
    this.length = this.indexed = 0;
  }

  add(start: number, end: number): void {
    this.starts[this.length] = start;
    this.ends[this.length++] = end;
  }

  startOf(index: number): number {
    return this.starts[index] ?? 0;
  }

  endOf(index: number): number {
    return this.ends[index] ?? 0;
  }

  keyOf(index: number): string {
    while (this.indexed <= index) this.indexNext();
    return this.names[index] ?? '';
  }

  keys(): string[] {
    return Array.from({ length: this.length }, (_, index) => this.keyOf(index));
  }

  /** Where the key repeats, a string wins over other types, then the last. */
  get(key: string): Value | undefined {
    let found: Value | undefined;
    for (let index = this.length - 1; index >= 0; index--) {
      if (this.keyOf(index) !== key) continue;
      const value = this.valueOf(index);
      if (typeof value === 'string') return value;
      found ??= value;
    }
    return found;
  }

  /** Of an attribute whose key was read. Bytes count as no value, since no pattern can see into them. */
  valueOf(index: number): Value {
    const start = this.valueStarts[index] ?? NO_VALUE;
    return start === NO_VALUE ? null : valueAt(this.reader, start);
  }

  /** Whether an attribute whose key was read is a number, a boolean or text that scrubbing would leave as it is. */
  isCopyable(index: number): boolean {
    if (!this.regular[index]) return false;
    const { reader } = this;
    reader.pos = this.valueStarts[index] ?? 0;
    const end = reader.delimited();
    if (reader.pos === end) return false;
    const tag = reader.varint();
    if (tag === AnyValue.stringValue) {
      return reader.delimited() === end && end - reader.pos <= MAX_TEXT_LENGTH && isQuiet(this.bytes, reader.pos, end);
    }
    reader.skip(tag);
    return (
      reader.pos === end && (tag === AnyValue.intValue || tag === AnyValue.boolValue || tag === AnyValue.doubleValue)
    );
  }

  private indexNext(): void {
    const { reader } = this;
    const index = this.indexed++;
    let key = '';
    let valueStart = NO_VALUE;
    let fields = 0;
    reader.pos = this.startOf(index);
    reader.varint();
    for (const end = reader.delimited(); reader.pos < end; fields++) {
      const tag = reader.varint();
      if (tag === KeyValue.key) {
        key = keyCache.read(reader);
      } else {
        if (tag === KeyValue.value) valueStart = reader.pos;
        reader.skip(tag);
      }
    }
    this.names[index] = key;
    this.valueStarts[index] = valueStart;
    this.regular[index] = fields === 2 && key !== '' && valueStart !== NO_VALUE;
  }
}

/** The `AnyValue` whose length stands at `start`. */
export function valueAt(reader: Reader, start: number): Value {
  reader.pos = start;
  if (reader.delimited() > reader.pos && reader.varint() === AnyValue.bytesValue) return null;
  reader.pos = start;
  return readValue(reader);
}
