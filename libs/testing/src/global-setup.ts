import { KAFKA_VARIABLE, POSTGRES_VARIABLE, serverAddress } from './servers.js';

export function setup(): void {
  serverAddress(POSTGRES_VARIABLE);
  serverAddress(KAFKA_VARIABLE);
}
