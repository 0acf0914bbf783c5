// One fault at a time. A cluster is built up resource by resource, and before each stays for good, it is made and
// removed once for every call of a calm run and every fault.
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { KMS } from '@aws-sdk/client-kms';
import { clusterPrefix } from '../../lib/protocol/layout';
import { allResources, wantedResources } from '../../lib/resources';
import { kubernetesResources } from '../../lib/resources/kubernetes';
import { blueprintOf } from '../../lib/resources/shared/blueprint';
import { done } from '../../lib/resources/shared/resource';
import { check } from '../../lib/stages/preflight/check';
import { removeListed } from '../../lib/stages/shared/resource-tasks';
import { eventually } from '../resources/network/fixtures';
import { beyond, listAccount } from '../support/account';
import { externalDnsMakes, kubernetesMakes, siteOf } from '../support/kubernetes-made';
import { createTestBucket, recordOf, tearDown, testStack } from '../support/resources';
import { FAULTS, FULL, seeded } from './faults';
import { type Place, pause, placesOf, type Strike, startBench } from './one-task';
import { publicMachines, SCENARIOS } from './scenarios';
import { type Finding, judgeLeft, judgeMade, tally } from './tally';

// The clients' pauses between retries would take most of the time.
jest.mock('node:timers/promises', () => {
  const real = jest.requireActual('node:timers/promises');
  return { ...real, setTimeout: (milliseconds) => real.setTimeout(milliseconds / 200) };
});

const PART = 'one at a time';
const SAMPLED_SHARE = 0.08;

let bench: Awaited<ReturnType<typeof startBench>>;
/** Resources of one kind that make the same calls are struck once. */
const covered = new Set<string>();
let attempts = 0;

beforeAll(async () => {
  bench = await startBench();
  process.env.SLIPWAY_AGENT_BUNDLE = join(dirname(bench.endpoint.callLog), 'agent.js');
  writeFileSync(process.env.SLIPWAY_AGENT_BUNDLE, 'agent');
  await createTestBucket();
  testStack.keyArn = (await new KMS(bench.endpoint.context.aws.config).createKey({})).KeyMetadata.Arn;
  const Statement = [{ Effect: 'Allow', Action: '*', Resource: '*' }];
  const PolicyDocument = JSON.stringify({ Version: '2012-10-17', Statement });
  await bench.endpoint.context.aws.iam.createPolicy({ PolicyName: 'slipway-boundary', PolicyDocument });
});
afterAll(() => bench?.endpoint.stop());

function strikesOn(key: string, places: Place[]): Strike[] {
  const all = places.flatMap((place) => FAULTS.map((fault) => ({ ...place, fault })));
  return all.filter((strike) => FULL || seeded(key, JSON.stringify(strike)) < SAMPLED_SHARE);
}

/** Each wanted resource, after all that it needs. */
function inOrder(record) {
  const cluster = blueprintOf(record, testStack);
  const all = wantedResources.flatMap((resource) =>
    resource.desired(cluster).map((desired) => ({ resource, desired })),
  );
  const ordered = new Set<(typeof all)[number]>();
  const add = (each) => {
    const needs = [...each.desired.needs, ...(each.desired.needsId ?? [])];
    for (const needed of all.filter(({ desired }) => needs.includes(desired.key))) add(needed);
    ordered.add(each);
  };
  // Its removal empties the cluster's whole folder, so it goes before all that writes there.
  all.filter(({ resource }) => resource.kind === 'cluster-objects').forEach(add);
  all.forEach(add);
  return [...ordered];
}

async function calmly(task, record) {
  const { calls, cause } = await bench.run(task, record);
  expect([task.key, cause]).toEqual([task.key, undefined]);
  return calls;
}

async function strikePreflight(record, found: object[]) {
  const task = { key: 'preflight', label: 'Preflight', poll: check };
  const unresolved = JSON.stringify(record);
  const places = placesOf(await calmly(task, record)).filter((place) => !covered.has(JSON.stringify(place)));
  for (const place of places) covered.add(JSON.stringify(place));
  for (const strike of strikesOn(task.key, places)) {
    const trial = JSON.parse(unresolved);
    const { cause, struck } = await bench.run(task, trial, strike);
    const findings: Finding[] = cause ? [{ verdict: 'failed', detail: cause }] : [];
    if (!cause && JSON.stringify(trial.resolved) !== JSON.stringify(record.resolved)) {
      findings.push({ verdict: 'falsely ready', detail: trial.resolved });
    }
    tally(PART, 'resources', { faults: struck ? [strike.fault] : [] }, findings);
    found.push(...findings.map((finding) => ({ key: task.key, strike, ...finding })));
  }
}

/** AWS itself takes back a deleted load balancer's interfaces a little later. */
async function leftAfterAWhile(list, before): Promise<Finding[]> {
  for (const deadline = Date.now() + 5_000; ; await pause()) {
    const left = judgeLeft(await list(), before);
    if (left.length === 0 || Date.now() > deadline) return left;
  }
}

/** `key` is absent for what Kubernetes makes. */
async function strikeResource(record, resource, key: string | undefined, make, found: object[]) {
  const name = key ?? resource.kind;
  const creation = { key: name, label: name, poll: make };
  const own = (listed) => listed.filter((seen) => seen.key === key);
  const removal = { key: 'remove', label: name, poll: (context) => removeListed(context, resource, own) };
  // As for a new cluster: nothing is stored, and no client token has been used.
  const fresh = () => {
    attempts += 10;
    return JSON.parse(JSON.stringify({ ...record, state: { ...record.state, [name]: { attempt: attempts } } }));
  };
  const launched = () =>
    resource.kind === 'instance-group' &&
    eventually(async () => {
      const { autoScalingGroups, instances } = await listAccount(undefined, undefined, [
        'autoScalingGroups',
        'instances',
      ]);
      const serving = autoScalingGroups
        .flatMap(({ Instances }) => Instances)
        .filter((each) => each.LifecycleState === 'InService');
      expect(serving).toHaveLength(autoScalingGroups.reduce((sum, group) => sum + Number(group.MinSize), 0));
      expect(instances.filter(({ State }) => State.Name !== 'running')).toEqual([]);
    });

  const whole = await listAccount();
  const calm = fresh();
  const creating = await calmly(creation, calm);
  await launched();
  const wholeMade = await listAccount();
  await pause();
  const removing = await calmly(removal, calm);
  const signature = [resource.kind, ...new Set([...creating, ...removing].map(({ action }) => action))].join();

  const kinds = Object.keys(beyond(wholeMade, whole));
  const list = () => listAccount(undefined, undefined, kinds);
  const made = Object.fromEntries(kinds.map((kind) => [kind, wholeMade[kind]]));
  const before = Object.fromEntries(kinds.map((kind) => [kind, whole[kind]]));
  found.push(...(await leftAfterAWhile(list, before)).map((finding) => ({ key: name, during: 'calm', ...finding })));
  const [onCreate, onRemove] = covered.has(signature)
    ? [[], []]
    : [strikesOn(name, placesOf(creating)), strikesOn(`remove ${name}`, placesOf(removing))];
  covered.add(signature);

  async function judgeCreation() {
    await launched();
    return key ? judgeMade(await list(), made) : [];
  }
  for (let index = 0; index < Math.max(onCreate.length, onRemove.length); index++) {
    const trial = fresh();
    const phases = [
      [creation, onCreate[index], judgeCreation],
      [removal, onRemove[index], () => leftAfterAWhile(list, before)],
    ] as const;
    for (const [task, strike, judge] of phases) {
      const { cause, struck } = await bench.run(task, trial, strike);
      const findings: Finding[] = cause ? [{ verdict: 'failed', detail: cause }] : await judge();
      // One kind's removal trusts its listing. That a delete also catches what lagged is tested with the workflows.
      await pause();
      tally(PART, 'resources', { faults: struck ? [strike.fault] : [] }, findings);
      found.push(...findings.map((finding) => ({ key: name, during: task.key, strike, ...finding })));
    }
  }
  if (!key) return;
  record.state = fresh().state;
  await calmly(creation, record);
  await launched();
}

test.each(Object.entries({ 'public machines': publicMachines, ...SCENARIOS }).slice(FULL ? 0 : -1))(
  'whatever call of a resource is struck, it is made once and removed whole (%s)',
  async (_name, setUp) => {
    const { aws } = bench.endpoint.context;
    const record = recordOf(await setUp(aws));
    const empty = await listAccount();
    const found = [];
    await strikePreflight(record, found);
    for (const { resource, desired } of inOrder(record)) {
      const make = async (context) => {
        const Key = `${clusterPrefix(record.id)}written-by-a-machine`;
        if (resource.kind === 'cluster-objects') await aws.s3.putObject({ Bucket: testStack.bucket, Key, Body: '{}' });
        return resource.ensure(context, desired);
      };
      await strikeResource(record, resource, desired.key, make, found);
    }
    const site = await siteOf(aws, record.id);
    const zoneId = record.resolved.dns?.zoneId;
    record.resolved.externalDnsZones = zoneId ? [zoneId] : [];
    const makers = {
      ...kubernetesMakes,
      'external-dns-records': async () => zoneId && eventually(() => externalDnsMakes(aws, site, zoneId)),
    };
    for (const resource of kubernetesResources) {
      const make = () => makers[resource.kind](aws, site).then(() => done);
      await strikeResource(record, resource, undefined, make, found);
    }
    await tearDown(allResources, record, { purge: true, secondMs: 4_000 });
    const left = judgeLeft(await listAccount(), empty);
    tally(PART, 'resources', {}, left);
    expect([...found, ...left]).toEqual([]);
  },
  3_600_000,
);
