import { UserError } from '@fleetmeter/runtime';
import { TenantSettings } from '@fleetmeter/tenancy';

const DEFAULTS: Record<string, unknown> = TenantSettings.parse({});
const BOOLEANS = new Map([
  ...['true', 'yes', 'on'].map((word) => [word, true] as const),
  ...['false', 'no', 'off'].map((word) => [word, false] as const),
]);

function known(written: string): string {
  const name = written.replaceAll('-', '_');
  if (Object.hasOwn(DEFAULTS, name)) return name;
  throw new UserError(`${written} is not a setting; they are ${Object.keys(DEFAULTS).join(', ')}`);
}

/** What does not fit the setting's type goes on as text, for the server to say why. */
function valueOf(name: string, text: string): unknown {
  if (Array.isArray(DEFAULTS[name])) return text.split(/[\s,]+/).filter(Boolean);
  if (typeof DEFAULTS[name] === 'boolean') return BOOLEANS.get(text.toLowerCase()) ?? text;
  if (DEFAULTS[name] === null && text === 'null') return null;
  return name !== 'compatibility_salt' && /^\d+$/.test(text) ? Number(text) : text;
}

/** The settings of `name=value` arguments, with the defaults of those named in `reset`. */
export function settingsIn(assignments: string[], reset: string[] = []): Record<string, unknown> {
  const settings = Object.fromEntries(reset.map(known).map((name) => [name, DEFAULTS[name]]));
  for (const assignment of assignments) {
    const equals = assignment.indexOf('=');
    if (equals < 0) throw new UserError(`write "${assignment}" as setting=value, and choose the tenant with --tenant`);
    const name = known(assignment.slice(0, equals));
    settings[name] = valueOf(name, assignment.slice(equals + 1));
  }
  return settings;
}
