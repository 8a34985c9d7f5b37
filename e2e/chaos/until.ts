import { setTimeout as sleep } from 'node:timers/promises';

/** Several times the longest wait that the product asks for, which is a dead exporter's lease of 35 s. */
const PATIENCE_MS = 120_000;

/** Runs a check until it stops throwing, and gives up with its last error. */
export async function until<T>(check: () => T | Promise<T>, intervalMs = 200): Promise<T> {
  for (const deadline = Date.now() + PATIENCE_MS; ;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(intervalMs);
  }
}
