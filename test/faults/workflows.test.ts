// Faults in batches, through the deployed API, state machines and functions, on modelled machines.
import { randomUUID } from 'node:crypto';
import { keys } from '../../lib/protocol/layout';
import { clientsOf } from '../../local-cloud/endpoint/clients';
import { type Cloud, startCloud } from '../support/cloud';
import { makeAllAsKubernetes, siteOf } from '../support/kubernetes-made';
import { accountOf, clusterNow, ended, http, specOf, until } from '../support/workflows';
import { FAULTS, FULL, faultOf, shuffled } from './faults';
import { POLICY, SCENARIOS } from './scenarios';
import { faultsOf, kindOf, type Strike, strikesOn } from './strikes';
import { type Finding, judgeLeft, judgeMade, tally } from './tally';

const NAME = 'struck';
/** Step Functions tries a step 21 times, and all of a batch's deaths could fall in one step. */
const DEATHS_IN_A_BATCH = 20;

type Batch = { create: Strike[]; remove: Strike[] };

let cloud: Cloud;
beforeAll(async () => {
  cloud = await startCloud({ timeScale: 10, settings: { sweepMinutes: 360, allowedPolicies: [POLICY] } });
}, 300_000);
afterAll(() => cloud?.stop());

/** The calls after which a function has died in an earlier scenario. */
const diedAfter = new Set<string>();

function deathsOf(calls): Strike[] {
  const all = strikesOn(calls, 'death');
  const unseen = all.filter((strike) => !diedAfter.has(kindOf(strike)));
  const again = all.filter((strike) => !unseen.includes(strike));
  for (const strike of unseen) diedAfter.add(kindOf(strike));
  return [...unseen, ...again].slice(0, Math.max(unseen.length, DEATHS_IN_A_BATCH));
}

function batchesOf(calm): Batch[] {
  // In this order, a call that is made only once meets all three.
  const errorsOf = (calls) => FAULTS.flatMap((fault) => (fault === 'death' ? [] : strikesOn(calls, fault)));
  const deaths = { create: deathsOf(calm.create), remove: deathsOf(calm.remove) };
  const length = Math.ceil(Math.max(deaths.create.length, deaths.remove.length) / DEATHS_IN_A_BATCH);
  const share = (strikes: Strike[], part: number) => strikes.filter((_, index) => index % length === part);
  const all = [
    { create: errorsOf(calm.create), remove: errorsOf(calm.remove) },
    ...Array.from({ length }, (_, part) => ({
      create: share(deaths.create, part),
      remove: share(deaths.remove, part),
    })),
  ];
  if (FULL) return all;
  const sample = (phase: keyof Batch) => shuffled(all.flatMap((batch) => batch[phase])).slice(0, 40);
  return [{ create: sample('create'), remove: sample('remove') }];
}

/** Sends a request as the CLI does, again with the same key after a 5xx, and follows it until all has gone quiet. */
async function operate(strikes: Strike[], method: string, path: string, body?: object) {
  const from = cloud.calls().length;
  await cloud.faults(faultsOf(strikes));
  const headers = { 'idempotency-key': randomUUID() };
  const reply = await until(async () => {
    const answer = await http(cloud, method, path, body, headers);
    return answer.status < 500 && answer;
  });
  expect(reply).toEqual({ status: 202, body: expect.anything() });
  const operation = await ended(cloud, reply.body, 1200);
  const account = await accountOf(cloud);
  await until(async () => (await ended(cloud, operation)).executions.every(({ status }) => status));
  await cloud.faults([]);
  const calls = cloud.calls().slice(from);
  return {
    account,
    failures: (operation.status === 'succeeded' ? [] : [{ verdict: 'failed', detail: operation.error }]) as Finding[],
    calls: calls.filter(({ caller }) => /^Slipway-(api|apply|delete|events)$/.test(caller)),
    struck: calls.filter(({ fault }) => fault),
  };
}

test.each(Object.entries(SCENARIOS).slice(FULL ? 0 : -1))(
  'under every batch of faults, a create ends as a calm one does, and a delete leaves nothing (%s)',
  async (scenario, setUp) => {
    const aws = clientsOf(cloud.awsEndpoint, cloud.region);
    const spec = specOf(NAME, await setUp(aws));
    const empty = await accountOf(cloud);
    async function live(batch: Batch) {
      const create = await operate(batch.create, 'POST', '/clusters', spec);
      const { id, phase } = await clusterNow(cloud, NAME);
      const copy = await aws.s3.getObject({ Bucket: cloud.stack.bucket, Key: keys.record(id) });
      const copied = JSON.parse(await copy.Body.transformToString()).phase;
      if (copied !== phase) create.failures.push({ verdict: 'failed', detail: `the record's copy says ${copied}` });
      if (phase === 'ready') await makeAllAsKubernetes(cloud.clients, await siteOf(aws, id));
      return { id, phase, create, remove: await operate(batch.remove, 'DELETE', `/clusters/${NAME}?purge=true`) };
    }

    const calm = await live({ create: [], remove: [] });
    expect([calm.phase, ...calm.create.failures, ...judgeLeft(calm.remove.account, empty)]).toEqual(['ready']);
    const found = [];
    for (const batch of batchesOf({ create: calm.create.calls, remove: calm.remove.calls })) {
      const { id, phase, create, remove } = await live(batch);
      const made: Finding[] =
        phase === 'ready'
          ? judgeMade(create.account, calm.create.account, { made: id, calm: calm.id })
          : [{ verdict: 'failed', detail: phase }];
      const findings = [...made, ...create.failures, ...remove.failures, ...judgeLeft(remove.account, empty)];
      const struck = [...create.struck, ...remove.struck];
      tally('whole clusters', scenario, { faults: struck.map(faultOf) }, findings);
      found.push(...findings);
      expect(struck.length).toBeGreaterThan((batch.create.length + batch.remove.length) / 2);
    }
    expect(found).toEqual([]);
  },
  3_600_000,
);
