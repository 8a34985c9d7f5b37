import { createReadStream } from 'node:fs';
import { codeOf, messageOf, UserError } from '@fleetmeter/runtime';

const MAX_MIB = 16;
const REASONS: Record<string, string> = { ENOENT: 'there is no such file', EISDIR: 'it is a folder' };

/** The bytes of a file to send to the API; `-` is standard input. */
export async function readInputFile(path: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > MAX_MIB * 2 ** 20) throw new Error(`it is larger than ${MAX_MIB} MiB`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw new UserError(`cannot read ${path}: ${REASONS[codeOf(error) ?? ''] ?? messageOf(error)}`);
  }
  return Buffer.concat(chunks);
}
