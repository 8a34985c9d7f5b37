/** As a rate's model or provider. */
export const ANY = '*';

/** One of a tenant's own rates: `input` and `output` in dollars per million tokens, or else a discount. */
export interface Rate {
  model: string;
  provider: string;
  start_date: string;
  input: number | null;
  output: number | null;
  cache_read: number | null;
  cache_write: number | null;
  cache_write_1h: number | null;
  discount_percent: number | null;
}

export const AMOUNTS = ['input', 'output', 'cache_read', 'cache_write', 'cache_write_1h', 'discount_percent'] as const;
