import assert from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ServiceName } from '@fleetmeter/runtime';
import type { Consumer } from '../topics.js';
import { until } from '../until.js';
import { assertNone, midTransaction, type Fault, type Writer } from './fault.js';

export const kill =
  (service: ServiceName): Fault =>
  async ({ install: { replicas }, dice, underLoad }) => {
    const victims = dice.below(4) === 0 ? replicas.of(service) : [dice.pick(replicas.of(service))];
    const refusals = await underLoad(async () => {
      await replicas.end(victims, 'SIGKILL');
      await replicas.scaleUp(service);
    });
    if (service !== 'ingest') assertNone(refusals, 'refused');
    return `${victims.length} of 2 replicas`;
  };

export const killMidTransaction =
  (service: Writer): Fault =>
  async ({ install, underLoad }) => {
    await underLoad(async () => {
      await midTransaction(install, service, (held) => install.replicas.end([held], 'SIGKILL'));
      await install.replicas.scaleUp(service);
    });
    return undefined;
  };

/** With the brokers frozen, a normalizer that has committed its transaction can neither publish nor commit its offset. */
export const killBetweenCommits: Fault = async ({ install, underLoad }) => {
  const { brokers, replicas, sql } = install;
  const signalBrokers = (signal: NodeJS.Signals) => brokers.forEach(({ pid }) => pid && process.kill(pid, signal));
  await underLoad(async () => {
    const { held, xid } = await midTransaction(install, 'normalize', async (replica) => {
      signalBrokers('SIGSTOP');
      const [open] = await sql<{ xid: string }>(
        `SELECT backend_xid AS xid FROM pg_stat_activity WHERE application_name = $1 AND query LIKE 'INSERT INTO fm.outbox%'
         AND state = 'active'`,
        [replica.env.PGAPPNAME],
      );
      return { held: replica, xid: open?.xid };
    });
    await until(async () => {
      assert.deepEqual(await sql('SELECT pg_xact_status($1::xid8) AS status', [xid]), [{ status: 'committed' }]);
    }, 20);
    await replicas.end([held], 'SIGKILL');
    signalBrokers('SIGCONT');
    await replicas.scaleUp('normalize');
  });
  return undefined;
};

export const rollIngest: Fault = async ({ install: { replicas, balancer }, underLoad }) => {
  const refusals = await underLoad(async () => {
    for (const old of replicas.of('ingest')) {
      await replicas.end([old], 'SIGTERM');
      await replicas.scaleUp('ingest');
      await balancer.probe();
    }
  });
  assertNone(refusals, 'refused');
  return undefined;
};

export const freeze =
  (consumer: Consumer): Fault =>
  async ({ install, dice, underLoad }) => {
    const { replicas, topics } = install;
    const [anyOne, longerMs] = [dice.pick(replicas.of(consumer)), dice.below(1500)];
    const stop = (replica: typeof anyOne) => Promise.resolve((replica.child.kill('SIGSTOP'), replica));
    await topics.untilMembers(consumer, 2);
    await underLoad(async () => {
      // At its worst: holding locks, with a batch that another replica is about to be given.
      const frozen = await (consumer === 'sanitize' ? stop(anyOne) : midTransaction(install, consumer, stop));
      await topics.untilMembers(consumer, 1);
      await sleep(longerMs);
      frozen.child.kill('SIGCONT');
      await topics.untilMembers(consumer, 2);
    });
    return undefined;
  };

export const scale =
  (consumer: Consumer): Fault =>
  async ({ install: { replicas, topics }, dice, underLoad }) => {
    await underLoad(async () => {
      for (const count of [1, 3, 1, 2]) {
        await replicas.end(dice.shuffle(replicas.of(consumer)).slice(count), 'SIGTERM');
        await replicas.scaleUp(consumer, count);
        await topics.untilMembers(consumer, count);
      }
    });
    return undefined;
  };
