import { scenarios } from '@fleetmeter/testing';
import { expect, onTestFinished, test } from 'vitest';
import { expectedUsage, FleetmeterProcess, replay, startFleetmeter, usageOf } from './support/index.js';

const EVENTUALLY = { timeout: 90_000, interval: 500 };

test('what a sanitizer with the wrong secret dead-letters is listed, and recovered whole', async () => {
  const fleetmeter = await startFleetmeter({ mode: 'kafka', layout: [['ingest', 'normalize', 'console']] });
  onTestFinished(fleetmeter.stop);
  function sanitizer(env) {
    const server = new FleetmeterProcess(['serve', 'sanitize'], {
      ...fleetmeter.env,
      FLEETMETER_OPS_PORT: '0',
      ...env,
    });
    onTestFinished(() => server.stop('SIGKILL'));
    return server;
  }
  const wrong = sanitizer({ FLEETMETER_SECRET: 'w'.repeat(32) });
  const tenant = await fleetmeter.newTenant();
  const scenario = scenarios().find(({ agent }) => agent === 'claude-code');
  const letters = async () => (await fleetmeter.api('GET', '/api/dead?limit=1000')).body.rows;

  await replay(fleetmeter, tenant, scenario);

  await expect.poll(async () => (await letters()).length, EVENTUALLY).toBe(scenario.requests.length);
  await wrong.stop('SIGTERM');
  sanitizer();
  const listed = await fleetmeter.cli(['dead', 'list']);
  expect(listed.stdout).toMatch(new RegExp(`${tenant.name} +sanitize +unknown_key`));

  const retried = await fleetmeter.cli(['dead', 'retry', '--reason', 'unknown_key']);

  expect(retried.stdout).toContain(`Retried ${scenario.requests.length}.`);
  await expect.poll(() => usageOf(fleetmeter, tenant), EVENTUALLY).toMatchObject(expectedUsage(scenario));
  expect(await letters()).toEqual([]);
}, 300_000);
