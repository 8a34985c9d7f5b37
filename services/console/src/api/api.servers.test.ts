import { openTestStore, startTestConsole } from '@fleetmeter/testing';
import { afterAll, expect, it } from 'vitest';
import { start } from '../index.js';

const store = await openTestStore('postgres');
const { api, url, stop } = await startTestConsole(start, store);
afterAll(() => stop().then(() => store.close()));

it('smoke', async () => {
  console.log(JSON.stringify([
    await api('POST', '/api/tenants', { name: 'a' }),
    await api('POST', '/api/tenants/a/keys', { scope: 'ingest', user: 'a@b.co', expires:'3d' }),
    await api('POST', '/api/tenants/a/keys/1/rotate'),
    await api('POST', '/api/tenants/a/keys', '{'),
    await api('POST', '/api/tenants/a/keys', Buffer.alloc(2e6)),
    await api('GET', '/api/whoami', undefined, 'x'),
    await api('GET', '/api/nope'), await api('GET', '/api/tenants/%zz/keys'),
    (await fetch(url+'/api/openapi.json')).status,
  ]));
});
