import { z } from 'zod';

export const DEFAULT_LABELS = ['team', 'project', 'cost_center', 'department', 'deployment.environment.name'];

export const TenantSettings = z.strictObject({
  privacyLevel: z.enum(['metadata', 'details', 'full']).default('metadata'),
  allowedAttributes: z.array(z.string()).default([]),
  labels: z.array(z.string()).default(DEFAULT_LABELS),
  hashIdentities: z.boolean().default(true),
  /** Turns on the compatibility hash. The empty string is a salt too. */
  compatibilitySalt: z.string().nullable().default(null),
  retentionDays: z.int().positive().default(400),
  /** Null is no limit. */
  recordsPerSecond: z.int().positive().nullable().default(null),
  timeZone: z.string().default('UTC'),
  costFigure: z.enum(['reported', 'computed']).default('reported'),
  flatRateAgents: z.array(z.string()).default([]),
});

export type TenantSettings = z.infer<typeof TenantSettings>;
