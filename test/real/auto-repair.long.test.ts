// Sick machines under a real API server, controller manager and etcd. The kubelet is a stand-in.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { paths } from '../../lib/agent/base/paths';
import { localPaths } from '../../local-cloud/state';
import { type Fleet, startFleet, withWorkers } from '../support/fleet';
import { hang, impatient, repaired } from '../support/sickness';
import { step } from '../support/story';
import { fileIn, healed, instancesOf, kubectlOf, MINUTES, namesOf, slipway, specFile, valid } from './support';
import { writeThroughout } from './writer';

jest.setTimeout(20 * MINUTES);

const NAME = 'sick';
let fleet: Fleet;
beforeEach(async () => {
  fleet = await startFleet({ machines: 'process', timeScale: undefined });
});
afterEach(() => fleet?.stop());

const list = (...items) => ({ apiVersion: 'v1', kind: 'List', items });
const guardedPod = (nodeName: string) =>
  list(
    {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'db', labels: { app: 'db' } },
      spec: { nodeName, containers: [{ name: 'db', image: 'db' }] },
    },
    {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name: 'db' },
      spec: { minAvailable: 1, selector: { matchLabels: { app: 'db' } } },
    },
  );

test('a hung worker is repaired despite a budget, and a hung only member is rolled with its data', async () => {
  await slipway(fleet, 'apply', '-f', specFile(fleet, NAME, impatient({ autoRepair: { unreadyFor: '20s' } })));
  const kubectl = await kubectlOf(fleet, NAME);

  await step('the worker', async () => {
    const [worker] = await instancesOf(fleet, NAME, 'default');
    await kubectl('apply --filename', fileIn(fleet, 'db.json', guardedPod(worker)));
    await hang(fleet, NAME, [worker]);
    const since = await kubectl(
      `get node ${worker}`,
      '--output=jsonpath={.status.conditions[?(@.type=="Ready")].lastTransitionTime}',
    );
    expect(await repaired(fleet, NAME)).toMatchObject({
      status: 'succeeded',
      reason: expect.stringContaining(
        `${worker} of default has not been Ready since ${new Date(since).toISOString()} (Kubelet stopped posting`,
      ),
    });
    await healed(kubectl, [worker], 2);
  });

  await step('the member', async () => {
    const [member] = await instancesOf(fleet, NAME, 'control-plane-1');
    await hang(fleet, NAME, [member]);
    await slipway(fleet, 'roll', NAME, '--node', member);
    await healed(kubectl, [member], 2);
    expect(await namesOf(kubectl, 'poddisruptionbudgets')).toEqual(['db']);
  });
  await valid(fleet, NAME);
});

test('a member of three whose etcd has just gone is rolled, and no acknowledged write is lost', async () => {
  const name = 'three';
  await slipway(fleet, 'apply', '-f', specFile(fleet, name, withWorkers([], { controlPlane: { count: 3 } })));
  const [member] = await instancesOf(fleet, name, 'control-plane-1');
  const { lost, acknowledged } = await writeThroughout(fleet, name, 'sick', async () => {
    rmSync(join(localPaths(fleet.home).machines, 'machines', member, paths.manifests, 'etcd.yaml'));
    await slipway(fleet, 'roll', name, '--node', member);
  });
  expect([lost, acknowledged > 0]).toEqual([0, true]);
  await healed(await kubectlOf(fleet, name), [member], 3);
});
