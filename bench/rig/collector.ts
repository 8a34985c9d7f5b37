import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SIGNALS } from '@fleetmeter/otlp';
import { collectorProgram, freePort, freshName, serverFolder, ServerProcess } from '@fleetmeter/testing';
import { Kafka, logLevel } from 'kafkajs';
import type { RecordedTurn } from '../load/recorded-turns.js';
import type { Receiver } from '../load/send.js';
import { collectorRules } from './collector-rules.js';
import { counterAt } from './counters.js';

/** With three signals, as many partitions in all as each of Fleetmeter's topics has. */
const PARTITIONS = 4;
/** As the Collector's chart advises: collect garbage only near the memory limit. */
const GO_ENV = { GOGC: 'off', GOMEMLIMIT: '256MiB' };

export interface Collectors {
  receiver: Receiver;
  pids: { receive: number; redact: number };
  /** The records that have been written to the second topic. */
  kept(): Promise<number>;
  close(): Promise<void>;
}

const bySignal = <T>(make: (signal: string) => T) =>
  Object.fromEntries(SIGNALS.map((signal) => [signal, make(signal)]));

/** It answers, or marks an offset, only once all replicas have the records. The tenant travels in a header. */
const exporterTo = (brokers: string, topic: string) => ({
  brokers: [brokers],
  ...bySignal((signal) => ({ topic: `${topic}.${signal}` })),
  include_metadata_keys: ['tenant'],
  producer: { required_acks: -1, compression: 'snappy', max_message_bytes: 16_000_000 },
  sending_queue: { enabled: false },
});

const receiverOf = (brokers: string, topic: string) => ({
  brokers: [brokers],
  ...bySignal((signal) => ({ topics: [`${topic}.${signal}`] })),
  group_id: topic,
  initial_offset: 'earliest',
  min_fetch_size: 256 * 1024,
  message_marking: { after: true },
  partition_processing: { independent: true, max_in_flight: { records: 256 } },
});

async function createTopics(brokers: string, prefixes: string[]): Promise<void> {
  const admin = new Kafka({ brokers: [brokers], logLevel: logLevel.NOTHING }).admin();
  const topics = prefixes.flatMap((prefix) => SIGNALS.map((signal) => `${prefix}.${signal}`));
  await admin.connect();
  await admin.createTopics({
    topics: topics.map((topic) => ({ topic, numPartitions: PARTITIONS })),
    waitForLeaders: false,
  });
  await admin.disconnect();
}

async function startCollector(file: string, parts: { receivers: object; processors: object; exporters: object }) {
  const port = await freePort();
  const prometheus = { host: '127.0.0.1', port };
  const pipeline = Object.fromEntries(Object.entries(parts).map(([part, named]) => [part, Object.keys(named)]));
  const telemetry = { metrics: { level: 'basic', readers: [{ pull: { exporter: { prometheus } } }] } };
  writeFileSync(file, JSON.stringify({ ...parts, service: { telemetry, pipelines: bySignal(() => pipeline) } }));
  const server = new ServerProcess({
    program: await collectorProgram(),
    args: ['--config', file],
    options: { env: GO_ENV },
    logFile: `${file}.log`,
    probe: (log) => log.includes('Everything is ready') || Promise.reject(new Error('not ready')),
    signals: { stop: 'SIGTERM', kill: 'SIGKILL' },
  });
  await server.start();
  return { server, url: `http://127.0.0.1:${port}` };
}

/** Two Collectors in the places of ingest and sanitize. */
export async function startCollectors(brokers: string, recordings: RecordedTurn[]): Promise<Collectors> {
  const folder = serverFolder('collector');
  const [raw, clean] = [`${freshName()}.raw`, `${freshName()}.clean`];
  await createTopics(brokers, [raw, clean]);
  const [grpc, http] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const protocols = {
    grpc: { endpoint: grpc, include_metadata: true },
    http: { endpoint: http, include_metadata: true },
  };
  const receive = await startCollector(join(folder, 'receive.json'), {
    receivers: { otlp: { protocols } },
    processors: {},
    exporters: { kafka: exporterTo(brokers, raw) },
  });
  const redact = await startCollector(join(folder, 'redact.json'), {
    receivers: { kafka: receiverOf(brokers, raw) },
    processors: collectorRules(recordings),
    exporters: { kafka: exporterTo(brokers, clean) },
  });
  return {
    receiver: { httpUrl: `http://${http}`, grpcUrl: `http://${grpc}`, keys: [] },
    pids: { receive: receive.server.pid ?? NaN, redact: redact.server.pid ?? NaN },
    kept: () => counterAt(redact.url, /^otelcol_exporter_sent_/),
    async close() {
      await Promise.all([receive.server.kill(), redact.server.kill()]);
      rmSync(folder, { recursive: true });
    },
  };
}
