import { Kafka, logLevel } from 'kafkajs';
import type { Env } from './process.js';

/** Every message now on one of a run's topics: its key, headers and value, a byte to a character. */
export async function readTopic(env: Env, name: string): Promise<string[]> {
  const topic = `${env.FLEETMETER_TOPIC_PREFIX ?? ''}.${name}`;
  const kafka = new Kafka({ brokers: env.KAFKA_BROKERS?.split(',') ?? [], logLevel: logLevel.NOTHING });
  const admin = kafka.admin();
  const offsets = await admin.fetchTopicOffsets(topic).finally(() => admin.disconnect());
  const count = offsets.reduce((sum, { low, high }) => sum + Number(high) - Number(low), 0);
  const texts: string[] = [];
  if (count === 0) return texts;
  const consumer = kafka.consumer({ groupId: `${topic}.reader.${Date.now()}`, maxWaitTimeInMs: 100 });
  await consumer.subscribe({ topic, fromBeginning: true });
  await new Promise<void>((resolve, reject) => {
    consumer
      .run({
        eachMessage({ message: { key, headers = {}, value } }) {
          texts.push([key, ...Object.values(headers), value].map((part) => part?.toString('latin1')).join('\n'));
          if (texts.length >= count) resolve();
          return Promise.resolve();
        },
      })
      .catch(reject);
  }).finally(() => consumer.disconnect());
  return texts;
}
