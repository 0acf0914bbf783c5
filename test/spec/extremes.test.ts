// Whatever `check` accepts can be stored, and asks AWS for nothing beyond its limits.
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';
import fc from 'fast-check';
import { wantedResources } from '../../lib/resources';
import { blueprintOf } from '../../lib/resources/shared/blueprint';
import { machineGroups } from '../../lib/spec/groups';
import { parseCluster } from '../../lib/spec/read/parse';
import { planSubnets, planZones } from '../../lib/spec/subnets';
import { LIMITS } from '../../lib/spec/values/limits';
import { packRequest, unpack } from '../../lib/store/table/packing';
import { recordOf, testStack } from '../support/resources';
import { problemsOf, SEED, textOf } from './support';

const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
const POLICY = 'arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess';
const INHERITED = ['constructor', 'toString', 'hasOwnProperty', 'valueOf', 'toJSON', 'length', 'ref', 'attribute'];
const OURS = ['worker', 'workers', 'nodes', 'public', 'default', 'control-plane-tools', 'worker-worker', 'a--b', 'a-b'];

const long = (length) => fc.constantFrom(...'abc').map((last) => last.padStart(length, 'x'));
const dotted = (length) => long(length).map((text) => text.replace(/(x{62})x(?=.)/g, '$1.'));
const name = fc.oneof(fc.constantFrom('constructor', ...OURS), long(63));
const word = fc.constantFrom(...INHERITED);
const mapOf = (key, value, maxKeys) => fc.dictionary(key, value, { maxKeys, noNullPrototype: true, size: 'max' });
const named = (entry, maxLength) => fc.uniqueArray(entry, { selector: (each) => each.name, maxLength });

const nested = (depth, inner) => (depth === 0 ? inner : { a: nested(depth - 1, inner) });
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.double({ noNaN: true, noDefaultInfinity: true }),
    fc.constantFrom(2 ** 53, -(2 ** 63), 1e300, 1e-200, null, true, '', nested(30, [1])),
    fc.array(tie('value'), { maxLength: 3 }),
    mapOf(fc.oneof(word, fc.constantFrom('', '<<', 'Item', 'M')), tie('value'), 3),
  ),
}));
const machines = {
  labels: mapOf(
    fc.oneof(
      word,
      dotted(253).map((prefix) => `${prefix}/${'n'.repeat(63)}`),
    ),
    long(63),
    8,
  ),
  taints: fc.constantFrom([], [`${'k'.repeat(63)}=${'v'.repeat(63)}:PreferNoSchedule`]),
  kubelet: fc.record({ extraArgs: mapOf(fc.constantFrom('constructor', 'ref', 'attribute'), long(9), 3) }),
  policyArns: fc.constantFrom([], [POLICY]),
};
const tagKey = fc.oneof(
  word,
  fc.constant('Name'),
  fc.nat(99).map((number) => `${number}`.padStart(128, 'k')),
);
const cluster = fc.record({
  metadata: fc.record({ name: fc.oneof(name, dotted(LIMITS.nameLength)) }),
  spec: fc.record({
    tags: mapOf(tagKey, long(256), LIMITS.tags),
    network: fc.record({ subnets: named(fc.record({ name, zone: fc.constantFrom(...ZONES) }), 4) }),
    api: fc.record({ loadBalancer: fc.constantFrom('public', 'both') }),
    backup: fc.record({ copyTo: long(440).map((folder) => `s3://${'b'.repeat(63)}/${folder}`) }, { requiredKeys: [] }),
    controlPlane: fc.record({ count: fc.constantFrom(1, 5), ...machines }),
    workers: named(fc.record({ name, ...machines }), 5),
    iam: fc.record({
      permissionsBoundary: fc.constantFrom(null, POLICY),
      serviceAccounts: named(
        fc.record({
          namespace: name,
          name: fc.oneof(name, fc.integer({ min: 165, max: 253 }).chain(dotted)),
          policyArns: fc.constant([POLICY]),
        }),
        5,
      ),
    }),
    addons: mapOf(word, value, 4).map((values) => [
      { name: 'constructor', chart: { repo: 'https://example.com', name: 'app', version: '1.0.0', values } },
    ]),
  }),
});
/** As a cluster's record after preflight. */
const accepted = cluster.map((input) => {
  const { metadata, spec } = parseCluster(JSON.stringify(input)).cluster;
  const zones = planZones(spec, ZONES);
  const cidrs = [spec.network.cidr];
  const image = { id: 'ami-1', rootDevice: '/dev/xvda' };
  const images = Object.fromEntries(machineGroups(spec).map(({ pool }) => [pool, image]));
  const { subnets } = planSubnets(spec, { zones, cidrs });
  const record = recordOf({}, { name: metadata.name, spec });
  const issuerUrl = `${testStack.issuerBaseUrl}/${record.id}`;
  const resolved = { zones, cidrs, subnets, images, issuerUrl, kubernetesVersion: '1.34.3', agentSha256: 'a' };
  return { ...record, resolved };
});

/** DynamoDB guide, Constraints: the range of numbers, 32 levels, and no empty name. */
function expectStorable({ N, M, L }, depth = 1) {
  if (depth > 32) throw new Error('Nested too deeply.');
  if (Number(N) && !(Math.abs(N) >= 1e-130 && Math.abs(N) < 1e126)) throw new Error(`${N} is out of range.`);
  if (M && Object.hasOwn(M, '')) throw new Error('A name is empty.');
  for (const child of Object.values(M ?? L ?? {})) expectStorable(child, depth + 1);
}

test('an accepted spec fits the table, and comes back the same', () => {
  fc.assert(
    fc.property(accepted, (record) => {
      const item = marshall(packRequest({ Item: record }).Item, { removeUndefinedValues: true });
      for (const attribute of Object.values(item)) expectStorable(attribute);
      expect(JSON.stringify(unpack(unmarshall(item)))).toBe(JSON.stringify(record));
    }),
    SEED,
  );
});

const LONGEST_NAME = {
  role: 64,
  'service-account-role': 64,
  'instance-profile': 128,
  'launch-template': 128,
  'instance-group': 255,
  'security-group': 255,
  'load-balancer': 32,
  'target-group': 32,
};

/** IAM guide, reference_iam-quotas, and the SDK's comments on each request's fields. */
function beyondLimits(kind, { name, tags = {}, trust = '', policy = '', data }) {
  const lists = [Object.entries<string>(tags)];
  for (const { Tags } of data?.TagSpecifications ?? []) lists.push(Tags.map(({ Key, Value }) => [Key, Value]));
  return [
    name?.length > LONGEST_NAME[kind] && `the name ${name}`,
    JSON.stringify(trust).length > 2048 && 'the trust policy',
    JSON.stringify(policy).length > 10_240 && 'the inline policy',
    lists.some((list) => list.length > 50) && 'the number of tags',
    ...lists.flat().map(([key, text]) => (key.length > 128 || text.length > 256) && `the tag ${key}`),
  ].filter(Boolean);
}

test("an accepted spec wants only resources within AWS's limits, each under a key and a name of its own", () => {
  fc.assert(
    fc.property(accepted, (record) => {
      const blueprint = blueprintOf(record, testStack);
      const wanted = wantedResources.flatMap(({ kind, desired }) =>
        desired(blueprint).map(({ key, props }) => ({ kind, key, props })),
      );
      expect(
        wanted.flatMap(({ kind, key, props }) => beyondLimits(kind, props).map((what) => `${key}: ${what}`)),
      ).toEqual([]);
      const names = wanted.flatMap(({ kind, props }) =>
        kind in LONGEST_NAME ? `${kind.replace('service-account-', '')} ${props.name}` : [],
      );
      for (const list of [names, wanted.map(({ key }) => key)]) expect([...new Set(list)]).toEqual(list);
    }),
    SEED,
  );
});

test.each([
  [{ tags: { '': 'x' } }, 'at least 1 character'],
  [JSON.parse('{"tags": {"__proto__": "x"}}'), 'this key is not allowed'],
  [{ workers: [{ labels: { 'a..b/c': 'x' } }] }, 'is not a Kubernetes label key'],
  [{ workers: [{ taints: ['a.-b/c:NoSchedule'] }] }, 'is not a taint'],
  [{ workers: [{ name: 'control-plane-7' }] }, 'reserved for the control plane'],
  [{ addons: [{ name: 'constructor' }] }, 'is not in the catalogue'],
  [{ constructor: {} }, 'unknown key'],
  [{ workers: [{ max: 1e300 }] }, 'must be at most'],
])('%j is refused: %s', (spec, words) => {
  expect(problemsOf(textOf(spec))[0].message).toContain(words);
});

test("an add-on that would take over one of Slipway's own releases gets a warning", () => {
  const chart = { repo: 'https://helm.cilium.io', name: 'cilium', version: '1.0.0', namespace: 'kube-system' };
  const warnings = (cni) => parseCluster(textOf({ network: { cni }, addons: [{ name: 'cilium', chart }] })).warnings;
  expect(warnings('cilium')).toMatchObject([{ path: 'spec.addons[0].name' }]);
  expect(warnings('none')).toEqual([]);
});

test('maxSurge: 0 alone lets one machine go at a time', () => {
  const { workers } = parseCluster(textOf({ workers: [{ rollingUpdate: { maxSurge: 0 } }] })).cluster.spec;
  expect(workers[0].rollingUpdate).toEqual({ maxSurge: 0, maxUnavailable: 1 });
});

test('a long spec is refused if its groups and subnets leave it no room in an item of the table', () => {
  const specOfNames = (length) => {
    const some = (count) => Array.from({ length: count }, (_, index) => ({ name: `${index}`.padStart(length, 'x') }));
    const subnets = some(12).map((each, index) => ({ ...each, zone: ZONES[0], cidr: `10.0.${index}.0/24` }));
    const controlPlane = { userData: 'x'.repeat(120_000) };
    return textOf({ network: { subnets }, controlPlane, workers: some(LIMITS.workerGroups) });
  };
  expect(problemsOf(specOfNames(12))).toEqual([]);
  expect(problemsOf(specOfNames(63))).toMatchObject([
    { path: 'spec', message: expect.stringContaining('shorter names') },
  ]);
});
