import { codeOf, messageOf, UserError } from '@fleetmeter/runtime';

/** Says what did not happen, whatever the disk or Postgres threw. */
export const failure = (outcome: string, error: unknown): UserError =>
  new UserError(`${outcome}: ${messageOf(error) || String(codeOf(error))}`);
