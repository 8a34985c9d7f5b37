import { scenarios, sendRecorded, withClient } from '@fleetmeter/testing';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { expectedUsage, opsUrlOf, readTopic, replay, startFleetmeter, usageOf } from './support/index.js';

const ALL = scenarios();
const SETTLED = { timeout: 45_000, interval: 100 };
const RESULTS = ['command.executed', 'file.read', 'file.modified', 'mcp.tool_invoked', 'tool.completed', 'tool.failed'];
const PRIVATE = [...new Set(ALL.flatMap(({ truth }) => truth.private))];

const leaksIn = (text) => PRIVATE.filter((secret) => text.includes(secret));

async function eventsOf(fleetmeter, tenant) {
  const rows = [];
  for (let after = ''; after !== null;) {
    const path = `/api/tenants/${tenant.name}/events?limit=200&after=${encodeURIComponent(after)}`;
    const { body } = await fleetmeter.api('GET', path, undefined, tenant.readKey);
    rows.push(...body.rows);
    after = body.next;
  }
  return rows;
}

async function expectExact(fleetmeter, tenant, scenario) {
  const { cost_usd: cost, prompts, tool_results: results, finished_tools: finished = [] } = scenario.truth.expect;
  const usage = await usageOf(fleetmeter, tenant);
  expect(usage).toMatchObject(expectedUsage(scenario));
  if (typeof cost === 'number') expect(usage.cost_usd).toBeCloseTo(cost, 4);
  const events = await eventsOf(fleetmeter, tenant);
  const toolResults = events.filter(({ action }) => RESULTS.includes(action));
  if (prompts !== undefined) expect(events.filter(({ action }) => action === 'prompt.submitted')).toHaveLength(prompts);
  if (results !== undefined) expect(toolResults).toHaveLength(results);
  for (const id of finished) expect(toolResults.filter((event) => event.tool_call_id === id)).toHaveLength(1);
  expect(leaksIn(JSON.stringify(events))).toEqual([]);
}

describe('recordings of real agents, on the embedded default', () => {
  let fleetmeter;
  beforeAll(async () => void (fleetmeter = await startFleetmeter({ mode: 'embedded' })));
  afterAll(() => fleetmeter?.stop());

  it.each(ALL)('$name is exact and private once it is acknowledged', async (scenario) => {
    const tenant = await fleetmeter.newTenant();
    await replay(fleetmeter, tenant, scenario);
    await expectExact(fleetmeter, tenant, scenario);
  });

  it("gives the same rows for any permutation and repetition of a session's requests", async () => {
    // A hook's time is that of its arrival; ids and pseudonyms are the tenant's own.
    const comparable = (event) =>
      JSON.stringify({
        ...event,
        tenant: 0,
        id: 0,
        revision: 0,
        user_id: 0,
        attributes: 0,
        ...(event.source === 'hook' && { time: 0, day: 0 }),
      });
    const rowsAfter = async (requests) => {
      const tenant = await fleetmeter.newTenant();
      await replay(fleetmeter, tenant, { requests });
      return (await eventsOf(fleetmeter, tenant)).map(comparable).sort();
    };
    const names = ['claude-code/hooks', 'claude-code/cumulative', 'claude-code/subagent', 'codex/hooks', 'codex/retry'];
    for (const { requests } of ALL.filter(({ name }) => names.includes(name))) {
      const asRecorded = await rowsAfter(requests);
      const twice = [...requests, ...requests];
      const sameRows = fc.asyncProperty(fc.shuffledSubarray(twice, { minLength: twice.length }), async (order) => {
        expect(await rowsAfter(order)).toEqual(asRecorded);
      });
      await fc.assert(sameRows, { seed: 7, numRuns: 2, endOnFailure: true });
    }
  }, 180_000);
});

describe('recordings of real agents, through separate processes over Kafka', () => {
  let fleetmeter;
  beforeAll(async () => {
    const layout = [['ingest'], ['sanitize'], ['normalize'], ['normalize'], ['console']];
    fleetmeter = await startFleetmeter({ mode: 'kafka', layout, env: { FLEETMETER_LOG_LEVEL: 'debug' } });
  });
  afterAll(() => fleetmeter?.stop());

  async function countersOf(server) {
    const text = await (await fetch(`${opsUrlOf(server)}/metrics`)).text();
    const sum = (outcome) =>
      [...text.matchAll(new RegExp(`^fleetmeter_records_${outcome}_total\\{.*\\} (\\d+)$`, 'gm'))].reduce(
        (total, [, value]) => total + Number(value),
        0,
      );
    return Object.fromEntries(['received', 'forwarded', 'dropped', 'dead_lettered'].map((name) => [name, sum(name)]));
  }

  it('are exact when sent backwards, all at once and twice', async () => {
    const sent = [];
    for (const scenario of ALL) {
      const tenant = await fleetmeter.newTenant();
      const requests = [...scenario.requests, ...scenario.requests].reverse();
      await Promise.all(requests.map((request) => sendRecorded(fleetmeter.httpUrl, tenant.ingestKey, request)));
      sent.push([tenant, scenario]);
    }
    await vi.waitFor(async () => {
      const [ingest, sanitize, first, second] = await Promise.all(fleetmeter.processes.map(countersOf));
      expect(Math.min(ingest.forwarded, sanitize.forwarded)).toBeGreaterThan(0);
      expect(sanitize.received).toBeGreaterThanOrEqual(ingest.forwarded);
      expect(first.received + second.received).toBeGreaterThanOrEqual(sanitize.forwarded);
    }, SETTLED);
    for (const [tenant, scenario] of sent) await vi.waitFor(() => expectExact(fleetmeter, tenant, scenario), SETTLED);
  }, 240_000);

  it('are all accounted for by each stage, and none is dead-lettered', async () => {
    for (const server of fleetmeter.processes.slice(0, 4)) {
      const { received, forwarded, dropped, dead_lettered: dead } = await countersOf(server);
      expect({ received, dead }).toEqual({ received: forwarded + dropped, dead: 0 });
    }
  });

  it('leave no private string in any topic, table or log', async () => {
    for (const topic of ['raw', 'clean', 'events']) {
      const messages = await readTopic(fleetmeter.env, topic);
      expect(messages).not.toEqual([]);
      expect(leaksIn(messages.join('\n'))).toEqual([]);
    }
    await withClient(fleetmeter.env.DATABASE_URL, async (client) => {
      for (const { tablename } of (await client.query("SELECT tablename FROM pg_tables WHERE schemaname = 'fm'"))
        .rows) {
        const { rows } = await client.query(`SELECT t::text AS row FROM fm.${tablename} t`);
        expect(leaksIn(rows.map(({ row }) => row).join('\n'))).toEqual([]);
      }
    });
    expect(leaksIn(fleetmeter.logs())).toEqual([]);
  });

  it('end with every process leaving cleanly on SIGTERM, having logged only JSON', async () => {
    for (const { code, stdout, stderr } of await Promise.all(fleetmeter.processes.map((server) => server.stop()))) {
      expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
      for (const line of stderr.trim().split('\n')) expect(JSON.parse(line)).toHaveProperty('level');
    }
  });
});
