// A stage runs only its own tasks, which wait for others by key. One that waits for a later or a parallel stage is stuck.

import { placesIn } from '../../lib/engine/workflow';
import { KINDS } from '../../lib/operations/kinds';
import { allResources } from '../../lib/resources';
import { applyWorkflow } from '../../statemachines/apply';
import { deleteWorkflow } from '../../statemachines/delete';
import { restoreWorkflow } from '../../statemachines/restore';
import { stopWorkflow } from '../../statemachines/stop';
import { contextOf, recordOf } from '../support/resources';

const WORKFLOWS = { apply: applyWorkflow, restore: restoreWorkflow, delete: deleteWorkflow, stop: stopWorkflow };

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
  const isNew = kind === 'create';
  const upgrading = { lifecycle: { kubernetes: { version: '1.33.4', workersHeld: true } }, readyAt: 'earlier' };
  const record = recordOf(spec, { resolved, seedBackup: 'some', ...(!isNew && upgrading) });
  const operation = { kind, options: {}, tasks: {}, phaseBefore: isNew ? undefined : 'ready' };
  return { ...contextOf(record), record, operation, work: KINDS[kind].work, purge: kind === 'delete' };
}

/** The stages that an operation goes through, each with its tasks. */
function stagesOf(kind, shape) {
  const run = runOf(kind, shape);
  const places = placesIn(WORKFLOWS[KINDS[kind].workflow]);
  const last = places.findIndex(({ stage }) => stage.tasks(run).length > 0 && stage.endsOperation?.(run));
  return places.slice(0, last < 0 ? undefined : last + 1).map(({ stage, after }) => ({
    name: stage.name,
    onlyRequests: stage.onlyRequests,
    after,
    tasks: stage.tasks(run),
  }));
}

const keysOf = (stages): string[] => stages.flatMap(({ tasks }) => tasks.map(({ key }) => key));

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

test.each(Object.keys(WORKFLOWS))('no two stages of %s have one name', (workflow) => {
  const names = placesIn(WORKFLOWS[workflow]).map(({ stage }) => stage.name);
  expect(names).toEqual([...new Set(names)]);
});

const CASES = Object.keys(KINDS).flatMap((kind) => Object.keys(SHAPES).map((shape) => [kind, shape]));

describe.each(CASES)('%s of a cluster (%s)', (kind, shape) => {
  test('each task needs only tasks of its own stage or of an earlier one', () => {
    const stages = stagesOf(kind, SHAPES[shape]);
    expect(keysOf(stages)).not.toEqual([]);
    const unmet = stages.flatMap((stage) => {
      const upToIt = stages.filter(({ name }) => name === stage.name || stage.after.includes(name));
      // A stage that only requests things ends before they are done.
      const [withId, done] = [keysOf(upToIt), keysOf(upToIt.filter(({ onlyRequests }) => !onlyRequests))];
      return stage.tasks.flatMap(({ key, needs = [], needsId = [] }) =>
        [...needs.filter((need) => !done.includes(need)), ...needsId.filter((need) => !withId.includes(need))].map(
          (need) => `${stage.name}: ${key} needs ${need}`,
        ),
      );
    });
    expect(unmet).toEqual([]);
  });

  test("a stage's tasks have keys of their own, and wait in no circle", () => {
    for (const stage of stagesOf(kind, SHAPES[shape])) {
      const own = keysOf([stage]);
      const waits = new Map(
        stage.tasks.map(({ key, needs = [], needsId = [] }) => [
          key,
          [...needs, ...needsId].filter((need) => own.includes(need)),
        ]),
      );
      expect([...waits.keys()]).toEqual(own);
      expect(neverReady(waits)).toEqual([]);
    }
  });

  test('stages that can run at the same time share no task', () => {
    const stages = stagesOf(kind, SHAPES[shape]);
    const shared = stages.flatMap((stage, index) => {
      const beside = keysOf(stages.slice(0, index).filter(({ name }) => !stage.after.includes(name)));
      return keysOf([stage])
        .filter((key) => beside.includes(key))
        .map((key) => `${stage.name}: ${key}`);
    });
    expect(shared).toEqual([]);
  });
});

test('every kind is removed after kinds that exist, in no circle', () => {
  const waits = new Map(allResources.map(({ kind, removeAfter }) => [kind, removeAfter]));
  expect(waits.size).toBe(allResources.length);
  expect(neverReady(waits)).toEqual([]);
});
