import assert from 'node:assert';
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { encodeCalls, encodePrompt } from '../calls.js';
import { TRANSPORTS, type Refusal } from '../client.js';
import type { Install } from '../install.js';
import { metricOf } from '../replicas.js';
import { assertNone, isPushBack, midTransaction, type Fault } from './fault.js';

/** Ingest's default hold, less what two timers may differ by. */
const HOLD_MS = 8000 - 50;
const BALLAST = { requests: 200, bytes: 800_000 };
/** Node itself, the 48 MiB of requests that ingest may hold, their sealed copies, and garbage not yet collected. */
const MAX_INGEST_MIB = 400;

export const endLeader =
  (how: 'stop' | 'kill'): Fault =>
  async ({ install: { brokers, topics }, dice, underLoad }) => {
    const leader = brokers[dice.pick(await topics.leadersOf('raw'))];
    assert(leader, 'a partition has no leader');
    const refusals = await underLoad(async () => {
      await leader[how]();
      await leader.start();
      await topics.untilInSync();
    });
    const early = refusals.filter((refusal) => refusal.heldMs < HOLD_MS || !isPushBack(refusal));
    assertNone(how === 'stop' ? refusals : early, how === 'stop' ? 'refused' : 'refused before the hold was over');
    return undefined;
  };

/** Offers far more than ingest may hold, again and again. Gives the answers, and the most memory that a replica had. */
async function press({ client, busy, replicas }: Install, forMs: number) {
  const body = encodePrompt(randomBytes(BALLAST.bytes / 2).toString('hex'));
  const answers: (Refusal | undefined)[] = [];
  const end = Date.now() + forMs;
  let pressing = BALLAST.requests;
  const senders = Array.from({ length: BALLAST.requests }, async (_, index) => {
    do {
      answers.push(await client.offer(index % 2 ? 'grpc' : 'http', busy.key, body));
      await sleep(1000);
    } while (Date.now() < end);
    pressing--;
  });
  let peakMib = 0;
  while (pressing > 0) {
    await sleep(500);
    const sizes = await Promise.all(
      replicas.of('ingest').map((replica) => metricOf(replica, 'process_resident_memory_bytes')),
    );
    peakMib = Math.max(peakMib, Math.round(Math.max(...sizes) / 2 ** 20));
  }
  await Promise.all(senders);
  return { answers, peakMib };
}

export const brokersAway: Fault = async ({ install, outageMs, underLoad }) => {
  let figure;
  const refusals = await underLoad(async () => {
    await Promise.all(install.brokers.map((broker) => broker.kill()));
    const { answers, peakMib } = await press(install, outageMs.brokers);
    const refused = answers.filter((answer) => answer !== undefined);
    assert.equal(refused.length, answers.length, 'a request was acknowledged with no broker running');
    assertNone(
      refused.filter((refusal) => !isPushBack(refusal)),
      'refused without a retry hint',
    );
    assert(peakMib < MAX_INGEST_MIB, `ingest grew to ${peakMib} MiB`);
    figure = `ingest at most ${peakMib} MiB, with ${Math.round((answers.length * BALLAST.bytes) / 2 ** 20)} MiB offered`;
    await Promise.all(install.brokers.map((broker) => broker.start()));
    await install.topics.untilInSync();
  });
  assertNone(
    refusals.filter((refusal) => !isPushBack(refusal)),
    'refused without a retry hint',
  );
  return figure;
};

export const postgresAway: Fault = async ({ install: { postgres, client }, outageMs, underLoad }) => {
  const refusals = await underLoad(async () => {
    await postgres.stop();
    const unknownKey = `fmk_${randomBytes(24).toString('hex')}`;
    const offers = TRANSPORTS.map((transport) => client.offer(transport, unknownKey, encodeCalls(0, [0])));
    await sleep(outageMs.postgres);
    for (const answer of await Promise.all(offers)) {
      assert(answer && isPushBack(answer), `an unknown key got ${JSON.stringify(answer)}`);
    }
    await postgres.start();
  });
  assertNone(refusals, 'refused');
  return undefined;
};

export const crashPostgres: Fault = async ({ install, dice, underLoad }) => {
  const writer = dice.pick(['normalize', 'export'] as const);
  const refusals = await underLoad(async () => {
    await midTransaction(install, writer, () => install.postgres.kill());
    await install.postgres.start();
  });
  assertNone(refusals, 'refused');
  return `in a transaction of ${writer}`;
};
