// A highly available cluster's life, through the CLI and the deployed workflows, on real etcd.

import { existsSync } from 'node:fs';
import { loadavg } from 'node:os';
import { join } from 'node:path';
import { runProgram } from '../../lib/agent/base/program';
import { packageRoot } from '../../lib/package-root';
import { keys } from '../../lib/protocol/layout';
import { startCloud } from '../support/cloud';
import { step } from '../support/story';
import { accountOf, expectAccount, groupOf, specOf, until } from '../support/workflows';
import {
  apiAddresses,
  destroy,
  exits,
  fileIn,
  healed,
  instancesOf,
  isReady,
  itemsOf,
  kubectlOf,
  lose,
  MINUTES,
  namesOf,
  slipway,
  specFile,
  valid,
} from './support';
import { writeThroughout } from './writer';

jest.setTimeout(30 * MINUTES);

const NAME = 'ha.example.com';
const MEMBERS = ['control-plane-1', 'control-plane-2', 'control-plane-3'];
const GROUPS = [...MEMBERS, 'nodes'];
const KOPS = join(packageRoot(), '../shared/specs/kops/ha.yaml');
const SOURCE = existsSync(KOPS)
  ? "kOps' ha.yaml, imported,"
  : "a spec like kOps' ha.yaml (which is absent, and skipped)";
const LIKE_KOPS = {
  kubernetesVersion: '1.33',
  network: { egress: 'public', cni: 'none' },
  dns: { provider: 'route53' },
  controlPlane: { count: 3 },
  workers: [{ name: 'nodes' }],
};

let cloud;
let before;
let spec;
let kubectl;
let backup;
const figures = {};

const nodesNow = () => until(() => namesOf(kubectl, 'nodes'), 60);
const secrets = () => until(() => namesOf(kubectl, 'secrets'), 60);

async function expectNoWriteLost(label, disturb) {
  const found = await writeThroughout(cloud, NAME, label, disturb);
  figures[label] = { ...found, load: Number(loadavg()[1].toFixed(1)) };
  expect(found.acknowledged).toBeGreaterThan(0);
  expect(found.lost).toBe(0);
}

/** Ends once `validate` gives the advice. */
async function loseWithVolumes(members, advice) {
  await destroy(cloud, NAME, members);
  await validationSays(advice);
}

const validationSays = (pattern) =>
  until(async () => {
    const { failures } = await exits(1, cloud, 'validate', NAME);
    expect(failures.map(({ message }) => message)).toContainEqual(expect.stringMatching(pattern));
    return true;
  });

beforeAll(async () => {
  cloud = await startCloud({ machines: 'process' });
  await cloud.clients.route53.createHostedZone({ Name: 'example.com', CallerReference: 'test' });
  before = await accountOf(cloud);
});
afterAll(async () => {
  console.table(figures);
  await cloud?.stop();
});

test(
  'three members keep every write through losses, a roll and an upgrade, are restored, and leave nothing',
  async () => {
    await step(`${SOURCE} posted with curl gives three etcd members and five nodes`, async () => {
      const text = existsSync(KOPS)
        ? (await cloud.cli('import', KOPS, '--region', 'us-east-1')).stdout
        : JSON.stringify(specOf(NAME, LIKE_KOPS));
      const url = `${cloud.apiUrl.replace(/\/$/, '')}/clusters`;
      const flags = ['--silent', '--noproxy', '*', '--data-binary', `@${fileIn(cloud, 'ha.yaml', text)}`];
      const operation = JSON.parse(await runProgram('curl', [...flags, url]));
      await slipway(cloud, 'operations', NAME, operation.id, '--follow');

      const cluster = await slipway(cloud, 'get', NAME);
      spec = cluster.spec;
      kubectl = await kubectlOf(cloud, NAME);
      expect(cluster.endpoint).toBe('https://api.ha.example.com:6443');
      expect(await nodesNow()).toHaveLength(5);
      expect(await nodesNow()).toEqual(await instancesOf(cloud, NAME, ...GROUPS));
      // A member asks etcd itself, and publishes the answer.
      await valid(cloud, NAME);
      await until(async () => {
        const Key = keys.status(cluster.id, MEMBERS[0]);
        const { Body } = await cloud.clients.s3.getObject({ Bucket: cloud.stack.bucket, Key });
        const { members } = JSON.parse(await Body.transformToString()).etcd;
        expect(members.sort((a, b) => a.name.localeCompare(b.name))).toMatchObject(
          MEMBERS.map((name) => ({ name, healthy: true, learner: false })),
        );
        return true;
      });
    });

    await step('nodes are not Ready until a network plugin exists', async () => {
      expect((await itemsOf(kubectl, 'nodes')).map(isReady)).toEqual(Array(5).fill(false));
      const labels = { app: 'flannel' };
      const pod = { hostNetwork: true, tolerations: [{ operator: 'Exists' }], containers: [{ name: 'a', image: 'a' }] };
      const plugin = {
        apiVersion: 'apps/v1',
        kind: 'DaemonSet',
        metadata: { name: 'flannel' },
        spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
      };
      await kubectl('create --validate=false --filename', fileIn(cloud, 'plugin.json', plugin));
      await healed(kubectl, [], 5);
    });

    await step('one member of three is lost, and no acknowledged write', () =>
      expectNoWriteLost('member-loss', async () => {
        await healed(kubectl, await lose(cloud, NAME, MEMBERS[0]), 5);
        await valid(cloud, NAME);
      }),
    );

    await step('a roll replaces every machine, and loses no acknowledged write', async () => {
      const old = await instancesOf(cloud, NAME, ...GROUPS);
      await expectNoWriteLost('roll', () => slipway(cloud, 'roll', NAME));
      expect((await nodesNow()).filter((node) => old.includes(node))).toEqual([]);
      expect(await nodesNow()).toEqual(await instancesOf(cloud, NAME, ...GROUPS));
    });

    await step('an upgrade from 1.33 to 1.34 loses no acknowledged write', async () => {
      spec = { ...spec, kubernetesVersion: '1.34' };
      await expectNoWriteLost('upgrade', () => slipway(cloud, 'apply', '-f', specFile(cloud, NAME, spec)));
      const kubelets = (await itemsOf(kubectl, 'nodes')).map(({ status }) => status.nodeInfo.kubeletVersion);
      expect(kubelets).toEqual(Array(5).fill(expect.stringMatching(/^v1\.34\./)));
      expect(JSON.parse(await kubectl('get --raw=/version')).minor).toBe('34');
      expect(await kubectl('get daemonset/kube-proxy --namespace=kube-system --output=yaml')).toContain('proxy:v1.34.');
    });

    await step('a restore keeps the machines, and leaves no write from after its backup', async () => {
      const machines = await instancesOf(cloud, NAME, ...GROUPS);
      await kubectl('create secret generic kept');
      const { id } = await slipway(cloud, 'backup', NAME);
      await kubectl('create secret generic dropped');
      await slipway(cloud, 'restore', NAME, '--backup', id, '--yes');
      expect(await secrets()).toEqual(['kept']);
      expect([await instancesOf(cloud, NAME, ...GROUPS), await nodesNow()]).toEqual([machines, machines]);
      const { listed, running } = await apiAddresses(cloud, NAME, kubectl, MEMBERS);
      expect(listed).toEqual(running);
      await kubectl('delete secret kept');
    });

    await step('a member is lost with its volume; apply joins a blank one, and no acknowledged write is lost', () =>
      expectNoWriteLost('volume-loss', async () => {
        await loseWithVolumes([MEMBERS[1]], /volume of control-plane-2 is lost.*slipway apply/);
        await slipway(cloud, 'apply', '-f', specFile(cloud, NAME, spec));
      }),
    );

    await step('all members are lost at once, and their volumes bring back every write', async () => {
      await kubectl('create secret generic in-backup');
      backup = await slipway(cloud, 'backup', NAME);
      await kubectl('create secret generic on-volumes');
      await healed(kubectl, await lose(cloud, NAME, ...MEMBERS), 5);
      await valid(cloud, NAME);
      expect(await secrets()).toEqual(['in-backup', 'on-volumes']);
    });

    await step('the volumes are lost too: validate says so, and apply starts no empty cluster', async () => {
      await loseWithVolumes(MEMBERS, /volume.*slipway restore/);
      const { error } = await exits(1, cloud, 'apply', '-f', specFile(cloud, NAME, spec));
      expect(error).toMatchObject({ code: 'EtcdQuorumLost', hint: expect.stringContaining(`slipway restore ${NAME}`) });
      await validationSays(/cannot start: etcd has no majority.*slipway restore/);
      await expect(kubectl('get namespaces')).rejects.toThrow();
    });

    await step('asked to, it restores all three members, and leaves no dead node or endpoint', async () => {
      await slipway(cloud, 'restore', NAME, '--backup', backup.id, '--yes');
      expect(await secrets()).toEqual(['in-backup']);
      expect(await nodesNow()).toEqual(await instancesOf(cloud, NAME, ...GROUPS));
      const { listed, running } = await apiAddresses(cloud, NAME, kubectl, MEMBERS);
      expect(listed).toEqual(running);
    });

    await step(
      'with its worker group deleted, validate names the group, and the sweep marks the cluster degraded',
      async () => {
        const { AutoScalingGroupName } = await groupOf(cloud, NAME, 'nodes');
        await cloud.clients.autoScaling.deleteAutoScalingGroup({ AutoScalingGroupName, ForceDelete: true });
        const { failures } = await exits(1, cloud, 'validate', NAME);
        expect(failures).toContainEqual(expect.objectContaining({ kind: 'InstanceGroup', name: 'nodes' }));
        expect(await slipway(cloud, 'sweep')).toMatchObject({ invalid: [NAME] });
        expect(await slipway(cloud, 'get', NAME)).toMatchObject({ phase: 'degraded' });
      },
    );

    await step('a purge leaves the account as it was', async () => {
      await slipway(cloud, 'delete', NAME, '--yes', '--purge');
      await expectAccount(cloud, before);
    });
  },
  12 * 30 * MINUTES,
);
