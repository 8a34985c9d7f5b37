import { DAY_MS, HOUR_MS, MINUTE_MS } from '@fleetmeter/runtime';
import { z } from 'zod';

const DURATION = /^(\d{1,5})([smhd])$/;
const MS_IN: Record<string, number> = { s: 1000, m: MINUTE_MS, h: HOUR_MS, d: DAY_MS };
const Instant = z.union([z.iso.date(), z.iso.datetime({ offset: true })]);

function momentOf(text: string): Date | undefined {
  const [, amount, unit = ''] = DURATION.exec(text) ?? [];
  if (amount) return new Date(Date.now() + Number(amount) * (MS_IN[unit] ?? 0));
  return Instant.safeParse(text).success ? new Date(text) : undefined;
}

export const Moment = z
  .string()
  .transform(momentOf)
  .pipe(z.date('must be a duration such as 90d, 12h or 30m, a date such as 2027-03-31, or an ISO time with its offset'))
  .describe('A duration from now (`90d`, `12h`, `30m`, `0s`), a date (its start, in UTC) or an ISO time.');

export const Expiry = Moment.refine((moment) => moment.getTime() > Date.now(), 'is not in the future');
