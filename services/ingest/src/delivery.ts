import type { Bus, Message } from '@fleetmeter/bus';
import pRetry from 'p-retry';
import { within } from './deadline.js';
import { Refusal } from './refusal.js';

const BACK_OFF = { retries: Infinity, minTimeout: 100, maxTimeout: 1000, randomize: true };

/**
 * Publishes to `raw`. Agents barely retry, so a failure is retried here for as long as they wait. `onLetGo` hears when
 * the bus no longer holds the messages, which can be later than the refusal.
 */
export function deliver(
  bus: Pick<Bus, 'publish'>,
  messages: Message[],
  ms: number,
  onLetGo: () => void,
): Promise<void> {
  const holding = new AbortController();
  const { signal } = holding;
  let cause: unknown;
  const send = () => bus.publish('raw', messages, signal);
  const sent = send().catch((error: unknown) => {
    cause = error;
    return pRetry(send, { ...BACK_OFF, signal });
  });
  sent.then(onLetGo, onLetGo);
  return within(ms, sent, () => {
    cause ??= new Error('no acknowledgement came');
    holding.abort();
    return new Refusal('unavailable', 'the data could not be stored in time; send it again', { cause });
  });
}
