import { z } from 'zod';

export const DEFAULT_LABELS = ['team', 'project', 'cost_center', 'department', 'deployment.environment.name'];

export const TenantSettings = z.strictObject({
  privacy_level: z.enum(['metadata', 'details', 'full']).default('metadata'),
  allowed_attributes: z.array(z.string()).default([]),
  labels: z.array(z.string()).default(DEFAULT_LABELS),
  hash_identities: z.boolean().default(true),
  /** Turns on the compatibility hash. The empty string is a salt too. */
  compatibility_salt: z.string().nullable().default(null),
  retention_days: z.int().positive().default(400),
  /** Null is no limit. */
  records_per_second: z.int().positive().nullable().default(null),
  time_zone: z.string().default('UTC'),
  cost_figure: z.enum(['reported', 'computed']).default('reported'),
  flat_rate_agents: z.array(z.string()).default([]),
});

export type TenantSettings = z.infer<typeof TenantSettings>;
