import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';

// Brotli at its lowest quality is the cheapest codec that Node 20 has: a sixth of deflate's CPU on a large request.
const FASTEST = { [constants.BROTLI_PARAM_QUALITY]: 0 };

/** Below this, setting the codec up and making its tables costs more than moving the bytes. */
export const WORTH_COMPRESSING_BYTES = 32 * 1024;

/** Sized to the job, and too large to be a part of Node's pool. */
const chunkSizeFor = (bytes: number) => Buffer.poolSize + bytes;

/**
 * A codec's handle keeps its output alive until a full collection, of which large bodies would cause several a second.
 * This moves the memory, without copying it, to a buffer that nothing else holds.
 */
const detached = ({ buffer, byteOffset, length }: Buffer<ArrayBuffer>): Buffer =>
  Buffer.from(structuredClone(buffer, { transfer: [buffer] }), byteOffset, length);

export const compress = (bytes: Buffer): Buffer =>
  detached(brotliCompressSync(bytes, { params: FASTEST, chunkSize: chunkSizeFor(bytes.length >> 2) }));

export const decompress = (bytes: Buffer, size: number): Buffer =>
  detached(brotliDecompressSync(bytes, { chunkSize: chunkSizeFor(size) }));
