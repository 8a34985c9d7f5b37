import type { RunningService, ServiceName } from '@fleetmeter/runtime';

export type Topic = 'raw' | 'clean' | 'events' | 'dead';

/** The most that a message's value may hold: a broker's default limit, less room for headers and framing. */
export const MAX_MESSAGE_BYTES = 900_000;

export interface Message {
  value: Buffer;
  headers: Record<string, string>;
  /** Only keeps related work on one consumer. Nothing relies on order. */
  key?: string;
}

/** A consumer of one topic. Any message may come again, so `handle` is idempotent. */
export interface Stage {
  name: ServiceName;
  from: Topic;
  /**
   * Resolves once its output is durable. On a `PermanentError` the runner halves the batch until the culprit stands
   * alone, and dead-letters it. On any other error it backs off and offers the batch again.
   */
  handle(messages: Message[]): Promise<void>;
  /** The message as two or more smaller ones, so that a bad record takes no neighbour along; none for a single record. */
  split?(message: Message): Message[];
}

export interface Bus {
  /** Resolves once all in-sync replicas have the messages or, without Kafka, once the next stage has handled them. */
  publish(topic: Topic, messages: Message[], signal?: AbortSignal): Promise<void>;
  consume(stage: Stage): Promise<RunningService>;
  ready(): boolean | Promise<boolean>;
  close(): Promise<void>;
}
