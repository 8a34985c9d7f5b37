import { createHmac, hash, randomUUID } from 'node:crypto';
import { SECRET_PREFIX } from '../spec.js';
import type { Alert } from './allowlist.js';

export interface WebhookMessage {
  /** The same at every attempt. */
  id: string;
  body: Buffer;
}

const usd = (amount: number) =>
  amount.toLocaleString('en-US', { style: 'currency', currency: 'USD', maximumFractionDigits: amount < 1 ? 6 : 2 });

/** Slack reads `<!channel>` and `<url|words>` as commands. */
const escaped = (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

function sentence({ kind, scope, period, period_start, threshold, amount_usd, spent_usd, ...alert }: Alert): string {
  const name = { tenant: null, team: alert.team, user: alert.user_id, session: alert.session_id }[scope];
  const subject = name === null ? `${scope === 'tenant' ? 'the' : 'a'} ${scope}` : `${scope} ${name}`;
  const span = period_start === null ? '' : ` for ${period === 'month' ? period_start.slice(0, 7) : period_start}`;
  const budget = `a budget of ${usd(amount_usd)}${span}`;
  return kind === 'forecast'
    ? `${subject} has spent ${usd(spent_usd)} and is on course to exceed ${budget}`
    : `${subject} has spent ${usd(spent_usd)}, which reaches ${threshold}% of ${budget}`;
}

// Slack shows `text` and ignores the fields that it does not know.
const bodyOf = (tenant: string, text: string, alert: Alert | null) =>
  Buffer.from(JSON.stringify({ text: escaped(`Fleetmeter (${tenant}): ${text}`), mrkdwn: false, tenant, alert }));

export const alertMessage = (tenant: string, alert: Alert): WebhookMessage => ({
  id: `msg_${hash('sha256', `${tenant} ${alert.id} ${alert.created_at.getTime()}`).slice(0, 32)}`,
  body: bodyOf(tenant, `${sentence(alert)} (alert ${alert.id}).`, alert),
});

export const testMessage = (tenant: string): WebhookMessage => ({
  id: `msg_${randomUUID()}`,
  body: bodyOf(tenant, 'this is a test. Budget alerts will arrive here.', null),
});

/** The headers of the Standard Webhooks specification. */
export function signatureHeaders({ id, body }: WebhookMessage, secret: string, now: number): Record<string, string> {
  const key = secret.startsWith(SECRET_PREFIX) ? Buffer.from(secret.slice(SECRET_PREFIX.length), 'base64') : secret;
  const timestamp = String(Math.floor(now / 1000));
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.`).update(body).digest('base64');
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': `v1,${signature}` };
}
