import type { Bus, Message } from '@fleetmeter/bus';
import { within } from './deadline.js';

/**
 * Publishes to `raw`. Agents barely retry, so the bus is left to retry for as long as they wait. `onLetGo` hears when
 * it no longer holds the messages, which can be later than the failure.
 */
export function deliver(
  bus: Pick<Bus, 'publish'>,
  messages: Message[],
  ms: number,
  onLetGo: () => void,
): Promise<void> {
  const holding = new AbortController();
  const sent = bus.publish('raw', messages, holding.signal);
  sent.then(onLetGo, onLetGo);
  return within(ms, sent, () => {
    holding.abort();
    return new Error('no acknowledgement came within the hold');
  });
}
