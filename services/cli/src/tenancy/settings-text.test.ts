import { expect, it } from 'vitest';
import { settingsIn } from './settings-text.js';

it("reads each value as its setting's type", () => {
  const words = ['labels=team, project', 'allowed-attributes=', 'hash_identities=No', 'retention_days=90'];
  expect(settingsIn([...words, 'records_per_second=null', 'compatibility_salt=007'], ['time_zone'])).toEqual({
    labels: ['team', 'project'],
    allowed_attributes: [],
    hash_identities: false,
    retention_days: 90,
    records_per_second: null,
    compatibility_salt: '007',
    time_zone: 'UTC',
  });
});

it('lists the settings for one that does not exist', () => {
  expect(() => settingsIn(['retention=9'])).toThrow(/retention is not a setting.*retention_days/);
});
