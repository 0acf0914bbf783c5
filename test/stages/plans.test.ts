// The state machines wait for stages by name, and tasks wait for each other by key. A slip in either would hang.

import { APPLY_STAGES, DELETE_STAGES, RESTORE_STAGES } from '../../lib/engine/stage-names';
import { allResources } from '../../lib/resources';
import { restorePlan } from '../../lib/stages/new-generation';
import { deletePlan } from '../../lib/stages/nothing-left';
import { applyPlan } from '../../lib/stages/preflight';
import { contextOf, recordOf } from '../support/resources';

const WORKFLOWS = [
  ['update', applyPlan, APPLY_STAGES],
  ['restore', restorePlan, RESTORE_STAGES],
  ['drill', restorePlan, RESTORE_STAGES],
  ['delete', deletePlan, DELETE_STAGES],
];

const zones = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
const subnets = (type, more = () => ({})) =>
  zones.map((zone, index) => ({
    name: `${type}-${zone}`,
    zone,
    type,
    cidr: `10.0.${index + (type === 'public' ? 0 : 10)}.0/24`,
    ...more(index),
  }));
const both = [...subnets('public'), ...subnets('private')];
const policyArns = ['arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess'];

/** A spec, and what preflight would resolve for it. */
const SHAPES = {
  defaults: [{}, { subnets: both }],
  'public, with external DNS and no backups': [
    { network: { egress: 'public' }, dns: { provider: 'external', name: 'a.example.com' }, backup: { enabled: false } },
    { subnets: subnets('public'), dns: { name: 'a.example.com' } },
  ],
  'with every part': [
    {
      network: { egress: 'single-nat', additionalCidrs: ['10.1.0.0/16'] },
      api: { loadBalancer: 'both', allowedCidrs: ['203.0.113.0/24'] },
      dns: { provider: 'route53', private: true },
      controlPlane: { count: 3 },
      workers: [{ name: 'a', policyArns }, { name: 'b', instanceProfile: 'theirs' }, { name: 'c' }],
      iam: { serviceAccounts: [{ namespace: 'web', name: 'app', policyArns }] },
    },
    {
      subnets: both,
      cidrs: ['10.0.0.0/16', '10.1.0.0/16'],
      dns: { name: 'a.example.com', zoneId: 'Z1', private: true },
    },
  ],
  borrowed: [
    { network: { vpcId: 'vpc-0123456789abcdef0', egress: 'external' }, api: { loadBalancer: 'internal' } },
    { subnets: subnets('private', (index) => ({ id: `subnet-0123456789abcdef${index}` })) },
  ],
};

function runOf(kind, [spec, network]) {
  const resolved = {
    zones,
    cidrs: ['10.0.0.0/16'],
    images: {},
    kubernetesVersion: '1.34.3',
    issuerUrl: 'https://issuer.example.com/a',
    ...network,
  };
  const state = { kubernetes: { version: '1.33.4', workersHeld: true } };
  const record = recordOf(spec, { resolved, state, readyAt: 'earlier', seedBackup: 'some' });
  return { ...contextOf(record), record, operation: { kind, options: {}, phaseBefore: 'ready' } };
}

/** What can never start, because it waits in a circle or for something that is not there. */
function neverReady(waits: Map<string, string[]>) {
  const left = new Map(waits);
  for (let size = -1; size !== left.size; ) {
    size = left.size;
    for (const [key, needs] of left) if (needs.every((need) => waits.has(need) && !left.has(need))) left.delete(key);
  }
  return [...left.keys()];
}

test('the check itself finds a circle and a missing name', () => {
  expect(neverReady(new Map(Object.entries({ a: ['b'], b: ['a'], c: ['x'], d: ['e'], e: [] })))).toEqual([
    'a',
    'b',
    'c',
  ]);
});

describe.each(WORKFLOWS)('%s', (kind, plan, stages) => {
  test("the state machine waits for each of the plan's stages once, and after those that it follows", () => {
    expect(plan.stages.map(({ name }) => name).sort()).toEqual([...stages].sort());
    const early = plan.stages.filter(({ name, after }) =>
      after.some((each) => stages.indexOf(each) >= stages.indexOf(name)),
    );
    expect(early.map(({ name }) => name)).toEqual([]);
  });

  test.each(Object.entries(SHAPES))('every task of a cluster (%s) can start', (_, shape) => {
    const run = runOf(kind, shape);
    const waits = plan.stages.flatMap(({ name, after, tasks }) => {
      const earlier = after.filter((each) => stages.includes(each)).map((each) => `stage ${each}`);
      const own = tasks(run).map(({ key, needs = [], needsId = [] }) => [key, [...earlier, ...needs, ...needsId]]);
      return [...own, [`stage ${name}`, [...earlier, ...own.map(([key]) => key)]]];
    });
    expect(new Map(waits).size).toBe(waits.length);
    expect(waits.length).toBeGreaterThan(stages.length);
    expect(neverReady(new Map(waits))).toEqual([]);
  });
});

test('every kind is removed after kinds that exist, in no circle', () => {
  const waits = new Map(allResources.map(({ kind, removeAfter }) => [kind, removeAfter]));
  expect(waits.size).toBe(allResources.length);
  expect(neverReady(waits)).toEqual([]);
});
