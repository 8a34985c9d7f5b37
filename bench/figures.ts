export const rounded = (value: number): number => Number(value.toPrecision(3));

/** The least value that this share of them does not exceed. */
export const quantile = (values: number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? NaN;

export interface Spread {
  median: number;
  min: number;
  max: number;
}

export const spreadOf = (values: number[]): Spread => ({
  median: rounded(quantile(values, 0.5)),
  min: rounded(Math.min(...values)),
  max: rounded(Math.max(...values)),
});

export const mapValues = <Name extends string, From, To>(from: Record<Name, From>, map: (value: From) => To) =>
  Object.fromEntries(Object.entries<From>(from).map(([name, value]) => [name, map(value)])) as Record<Name, To>;

/** Each figure's spread over the rounds. */
export function spreadsOf<Name extends string>(rounds: Record<Name, number>[]): Record<Name, Spread> {
  const names = Object.keys(rounds[0] ?? {}) as Name[];
  const spreads = names.map((name) => [name, spreadOf(rounds.map((round) => round[name]))]);
  return Object.fromEntries(spreads) as Record<Name, Spread>;
}

/** V8 is still compiling in the second and third round. */
const WARM_UP_ROUNDS = 3;

/** Runs rounds to warm up, and then those that count. */
export async function repeat<Round>(
  rounds: number,
  run: () => Promise<Round>,
  warmUps = WARM_UP_ROUNDS,
): Promise<Round[]> {
  const results: Round[] = [];
  while (results.length < warmUps + rounds) results.push(await run());
  return results.slice(warmUps);
}
