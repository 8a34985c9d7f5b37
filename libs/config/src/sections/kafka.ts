import { list, text } from '../setting.js';

export const kafka = {
  KAFKA_BROKERS: list()
    .optional()
    .describe('`host:port`, comma-separated. Unset: the stages call each other in one process.'),
  FLEETMETER_TOPIC_PREFIX: text().default('fleetmeter').describe('Starts the name of every topic and consumer group.'),
};
