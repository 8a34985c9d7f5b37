import { expect, test } from 'vitest';
import { readRates } from './index.js';

const read = (text) => readRates(Buffer.from(text));
const HEADER = 'model,start_date,input,output,discount_percent\n';

test.each([
  `${HEADER}In-House,2026-03-31,1.5,6,\n*,2026-01-01,,,12.5\n`,
  'Rates for 2026\n\nModel;Effective from;Input ($/MTok);Output ($/MTok);Discount;Notes\nin-house;31.03.2026;$1,50;$6,00;;\n*;01.01.2026;;;12,5 %;contract\n',
  '{"rates": [{"model": "in-house", "start_date": "2026-03-31", "input": 1.5, "output": 6}, {"model": "*", "startDate": "2026-01-01", "discount": "12.5%"}]}',
])('file %# gives the same rates', (file) => {
  expect(read(file)).toMatchObject([
    { model: 'in-house', provider: '*', start_date: '2026-03-31', input: 1.5, output: 6, discount_percent: null },
    { model: '*', provider: '*', start_date: '2026-01-01', input: null, output: null, discount_percent: 12.5 },
  ]);
});

test.each([
  [',2026-01-01,1,2,', 'model is empty'],
  ['claude-*,2026-01-01,1,2,', 'is a pattern'],
  ['b,,1,2,', 'is not a date'],
  ['b,2026-01-01,1,,', 'both input and output'],
  ['b,2026-01-01,1,2,10', 'discount_percent alone'],
  ['b,2026-01-01,-1,2,', 'must be from 0'],
  ['b,2026-01-01,,,101', 'must be from 0 to 100'],
  ['b,2026-01-01,0.000003,0.000015,', 'a price per token'],
  ['A,2026-01-01,1,3,', 'row 2 gives a other prices'],
])('the row %s refuses the file', (row, cause) => {
  expect(() => read(`${HEADER}a,2026-01-01,1,2,\n${row}\n`)).toThrow(new RegExp(`In row 3: .*${cause}`));
});

test('a column that bears on prices is refused unless known, any other is left out, and a row given twice counts once', () => {
  expect(() => read('model,start_date,input,output,cache_raed\n')).toThrow('"cache_raed" is not a known column');
  for (const header of ['Currency', 'end_date', 'provder']) {
    expect(() => read(`model,start_date,${header}\n`)).toThrow('is not a known column');
  }
  expect(read('model,start_date,discount,Remarks,Owner\n*,2026-01-01,5,new,finance')).toHaveLength(1);
  expect(read(HEADER + 'a,2026-01-01,1,2,\n'.repeat(2))).toHaveLength(1);
});
