import { UserError } from '@fleetmeter/runtime';
import { dateReader, decimalReader, eachRow, readRecords, type TableShape } from '@fleetmeter/tabular';
import { plainName } from './model-names.js';
import { AMOUNTS, ANY, type Rate } from './rate.js';

const MAX_RATES = 10_000;
const MAX_NAME_LENGTH = 200;
const MAX_USD_PER_MILLION = 10_000;

const UNITS = ['', 'price', 'usd', 'mtok', 'per mtok', 'usd per mtok', 'usd mtok', 'per million', 'usd per million'];
const priced = (...names: string[]) => names.flatMap((name) => UNITS.map((unit) => `${name} ${unit}`));

const SHAPE = {
  columns: {
    model: ['model id', 'model name'],
    provider: [],
    start_date: ['start', 'from', 'date', 'valid from', 'effective from', 'effective date', 'effective'],
    input: priced('input'),
    output: priced('output'),
    cache_read: priced('cache read', 'cached input'),
    cache_write: priced('cache write', 'cache write 5m', 'cache creation'),
    cache_write_1h: priced('cache write 1h'),
    discount_percent: ['discount'],
  },
  required: ['model', 'start_date'],
  // A misspelt price, a currency or an end date would change what the row means.
  refuse:
    /cach|read|writ|put|reason|tok|pric|rate|cost|usd|[$€£%]|disc|prov|vendor|curr|unit|tier|\bend|until|valid|expir/i,
} as const satisfies TableShape<string>;

function check(rate: Rate): void {
  if (!rate.model) throw new UserError(`model is empty; write ${ANY} for every model`);
  for (const name of [rate.model, rate.provider]) {
    if (name.length > MAX_NAME_LENGTH || /\p{Cc}/u.test(name)) {
      throw new UserError(`a model or provider is one line of at most ${MAX_NAME_LENGTH} characters`);
    }
    if (name !== ANY && name.includes(ANY))
      throw new UserError(`"${name}" is a pattern; give a whole name, or ${ANY} alone`);
  }
  for (const name of AMOUNTS) {
    const amount = rate[name] ?? 0;
    const limit = name === 'discount_percent' ? 100 : MAX_USD_PER_MILLION;
    if (amount < 0 || amount > limit) throw new UserError(`${name} is ${amount}, and must be from 0 to ${limit}`);
    if (amount > 0 && amount < 0.001 && name !== 'discount_percent') {
      throw new UserError(`${name} is ${amount}, which looks like a price per token; give dollars per million tokens`);
    }
  }
  const given = AMOUNTS.filter((name) => rate[name] !== null);
  if (rate.discount_percent === null ? rate.input === null || rate.output === null : given.length > 1) {
    throw new UserError('give either both input and output prices, or discount_percent alone');
  }
}

/** Reads CSV or JSON. Any bad row refuses the whole file. */
export function readRates(file: Uint8Array): Rate[] {
  const table = readRecords(file, SHAPE, 'rates');
  if (table.rows.length > MAX_RATES) throw new UserError(`The file has more than ${MAX_RATES} rates.`);
  const decimal = decimalReader(table, AMOUNTS);
  const date = dateReader(table, 'start_date');
  const seen = new Map<string, { place: string; amounts: string }>();

  return eachRow(table, ({ cells, place }) => {
    const amount = (name: (typeof AMOUNTS)[number]) => {
      const text = name === 'discount_percent' ? cells[name].replace(/\s*%$/, '') : cells[name];
      return text ? decimal(text, name) : null;
    };
    const rate: Rate = {
      model: cells.model.toLowerCase(),
      provider: cells.provider.toLowerCase() || ANY,
      start_date: date(cells.start_date),
      input: amount('input'),
      output: amount('output'),
      cache_read: amount('cache_read'),
      cache_write: amount('cache_write'),
      cache_write_1h: amount('cache_write_1h'),
      discount_percent: amount('discount_percent'),
    };
    check(rate);

    const target = JSON.stringify([plainName(rate.model), rate.provider, rate.start_date]);
    const amounts = AMOUNTS.map((name) => rate[name]).join();
    const earlier = seen.get(target);
    if (earlier && earlier.amounts !== amounts) {
      throw new UserError(`${earlier.place} gives ${rate.model} other prices from the same date`);
    }
    seen.set(target, { place, amounts });
    return earlier ? [] : [rate];
  }).flat();
}
