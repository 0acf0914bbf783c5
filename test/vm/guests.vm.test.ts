// One cluster's life on QEMU guests: the launch template's user data, on a real kernel.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { keys } from '../../lib/protocol/layout';
import { REPORT_PREFIX } from '../../local-cloud/lambda/runtime';
import { exits, instancesOf, itemsOf, kubectlOf, lose, MINUTES, namesOf, slipway, specFile } from '../real/support';
import { type Cloud, startCloud } from '../support/cloud';
import { sharedSetUp, step } from '../support/story';
import { accountOf, clusterNow, expectAccount, until } from '../support/workflows';

jest.setTimeout(45 * MINUTES);

const NAME = 'guests';
const MEMBER = 'control-plane-1';
const PATIENCE_SECONDS = 20 * 60;
/** Longer than a guest's clock is off, or its member slow to see a change. */
const PAUSE_MS = 10_000;

const SPEC = {
  network: { cni: 'none', egress: 'public' },
  workers: [
    {
      name: 'default',
      min: 1,
      max: 1,
      // There is no room for a third guest.
      rollingUpdate: { maxSurge: 0, maxUnavailable: 1 },
      volumes: [{ size: 1, mountPath: '/data' }],
      files: [{ path: '/etc/greeting', content: 'hello' }],
      userData: ['echo "$(cat /etc/greeting) from $(findmnt -no SOURCE,FSTYPE /data)" >/dev/console'],
    },
  ],
  // Both would add minutes to the create.
  backup: { enabled: false },
  addons: [{ name: 'ebs-csi', enabled: false }],
  timeouts: { bootstrap: '30m' },
};

let cloud: Cloud;
let before;
let kubectl;
let member: string;
let worker: string;

const nodeOf = async (name) => JSON.parse(await kubectl(`get node ${name} --output=json`));
const consoleOf = async (InstanceId) => atob((await cloud.clients.ec2.getConsoleOutput({ InstanceId })).Output);
const kept = (name) => kubectl(`get secret ${name} --output=jsonpath={.data.key}`).then(atob);
const valid = () => slipway(cloud, 'validate', NAME, '--wait', '20m');

const applyFlags = (status, extraArgs) =>
  exits(status, cloud, 'apply', '-f', specFile(cloud, NAME, { ...SPEC, api: { extraArgs } }));
/** The command of the API server's pod, as the kubelet reports it. */
const apiServerOn = (node) =>
  until(() =>
    kubectl(`get pod kube-apiserver-${node} --namespace=kube-system --output=jsonpath={.spec.containers[0].command}`),
  );

/** The machine's report, once a boot that began after this moment is done. */
async function bootAfter(instanceId, moment) {
  const { id } = await clusterNow(cloud, NAME);
  const Key = keys.boot(id, `arn:aws:ec2:${cloud.region}:${cloud.stack.accountId}:instance/${instanceId}`);
  return until(async () => {
    const { Body } = await cloud.clients.s3.getObject({ Bucket: cloud.stack.bucket, Key });
    const report = JSON.parse(await Body.transformToString());
    return report.status === 'done' && Date.parse(report.phases[0].startedAt) > moment && report;
  }, PATIENCE_SECONDS);
}

const setUp = sharedSetUp(
  async () => {
    cloud = await startCloud({ machines: 'vm', progress: (line) => process.stderr.write(`${line}\n`) });
    before = await accountOf(cloud);
    await slipway(cloud, 'create', '-f', specFile(cloud, NAME, SPEC));
    kubectl = await kubectlOf(cloud, NAME);
    [[member], [worker]] = await Promise.all([MEMBER, 'default'].map((group) => instancesOf(cloud, NAME, group)));
  },
  () => cloud?.stop(),
);

test('a member and a worker join, with real kubelets and containerd', async () => {
  expect(await namesOf(kubectl, 'nodes')).toEqual([member, worker].sort());
  for (const { status } of await itemsOf(kubectl, 'nodes')) {
    expect(status.nodeInfo).toMatchObject({
      osImage: expect.stringContaining('Debian'),
      containerRuntimeVersion: expect.stringMatching(/^containerd:\/\/2\./),
    });
  }
});

test("the worker's volume is mounted, and its file written, before its script runs", async () => {
  expect(await consoleOf(worker)).toMatch(/hello from \/dev\/nvme\dn1 +ext4/);
});

test("the console shows the agent's phases", async () => {
  expect(await consoleOf(member)).toMatch(/slipway-agent.*Phase etcd-volume/);
});

test('`kubectl logs` reads the etcd pod on the member, and kube-proxy on the worker', async () => {
  const logsOf = (pod) => kubectl(`logs ${pod} --namespace=kube-system`);
  expect(await until(() => logsOf(`etcd-${member}`))).toContain('ready to serve client requests');
  await until(async () => {
    const [proxy] = await namesOf(kubectl, `pods --namespace=kube-system --field-selector=spec.nodeName=${worker}`);
    return /Caches are synced/.test(await logsOf(proxy));
  }, PATIENCE_SECONDS);
});

test('staging files of their real sizes keeps the function under 256 MB', () => {
  const lines = readFileSync(join(cloud.logs, `${cloud.stack.name}-apply.log`), 'utf8').split('\n');
  const reports = lines
    .filter((line) => line.startsWith(REPORT_PREFIX))
    .map((line) => JSON.parse(line.slice(REPORT_PREFIX.length)));
  expect(cloud.calls().filter(({ action }) => action === 'UploadPart').length).toBeGreaterThan(50);
  expect(Math.max(...reports.map(({ maxMemoryUsedMb }) => maxMemoryUsedMb))).toBeLessThan(256);
});

test('a third instance is refused', async () => {
  const { Reservations } = await cloud.clients.ec2.describeInstances({ InstanceIds: [worker] });
  const { ImageId } = Reservations[0].Instances[0];
  await expect(cloud.clients.ec2.runInstances({ ImageId, MinCount: 1, MaxCount: 1 })).rejects.toThrow('at most 2');
});

test('systemd runs the stream and the audit log once they are switched on, and a restore goes back to a time', async () => {
  const applying = (changes) => slipway(cloud, 'apply', '-f', specFile(cloud, NAME, { ...SPEC, ...changes }));
  const streams = () =>
    cloud.calls().some(({ action, params }) => action === 'PutObject' && /-changes\//.test(params.Key));
  await applying({ backup: { enabled: true }, api: { auditLogs: {} } });
  await until(async () => streams() && cloud.calls().some(({ action }) => action === 'PutLogEvents'), PATIENCE_SECONDS);

  await kubectl('create secret generic mistaken --from-literal=key=before-delete');
  await delay(PAUSE_MS);
  const at = new Date().toISOString();
  await delay(PAUSE_MS);
  await kubectl('delete secret mistaken');
  await until(async () => (await clusterNow(cloud, NAME)).restorable?.to >= at, PATIENCE_SECONDS);
  await slipway(cloud, 'restore', NAME, '--at', at, '--yes');
  expect(await until(() => kept('mistaken'))).toBe('before-delete');

  await applying({});
  [[member], [worker]] = await Promise.all([MEMBER, 'default'].map((group) => instancesOf(cloud, NAME, group)));
});

test(
  'the member changes a flag in place, keeps that and its data through a reboot and a replacement, and a purge leaves nothing',
  async () => {
    setUp.useUp();
    await step('a flag changes in place', async () => {
      await applyFlags(0, { 'event-ttl': '2h' });
      await until(async () => (await apiServerOn(member)).includes('--event-ttl=2h'));
      expect(await instancesOf(cloud, NAME, MEMBER)).toEqual([member]);
    });

    await step("a mistyped one is taken back, in the API server's own words", async () => {
      const { error } = await applyFlags(1, { 'event-tll': '2h' });
      expect(error).toMatchObject({
        code: 'SettingsTakenBack',
        message: expect.stringContaining('unknown flag: --event-tll'),
        hint: expect.stringContaining('Its earlier settings serve again'),
      });
      await until(async () => (await apiServerOn(member)).includes('--event-ttl=2h'));
      await applyFlags(0, { 'event-ttl': '2h' });
    });

    await step('the member survives a reboot', async () => {
      await kubectl('create secret generic first --from-literal=key=before-reboot');
      const { bootID } = (await nodeOf(member)).status.nodeInfo;
      const moment = Date.now();
      await cloud.clients.ec2.rebootInstances({ InstanceIds: [member] });

      await bootAfter(member, moment);
      await until(async () => (await nodeOf(member)).status.nodeInfo.bootID !== bootID);
      expect(await until(() => kept('first'))).toBe('before-reboot');
      expect(await valid()).toMatchObject({ valid: true });
    });

    await step('its replacement comes back from the volume, with its data', async () => {
      await kubectl('create secret generic second --from-literal=key=before-loss');
      const moment = Date.now();
      await lose(cloud, NAME, MEMBER);

      const replacement = await until(async () => (await instancesOf(cloud, NAME, MEMBER)).find((id) => id !== member));
      await bootAfter(replacement, moment);
      expect(await until(() => Promise.all(['first', 'second'].map(kept)))).toEqual(['before-reboot', 'before-loss']);
      expect(await valid()).toMatchObject({ valid: true });
      expect(await namesOf(kubectl, 'nodes')).toEqual([replacement, worker].sort());
      expect(await apiServerOn(replacement)).toContain('--event-ttl=2h');
    });

    await step('that replacement booted from the bucket, and pulled no image of its own', async () => {
      const [replacement] = await instancesOf(cloud, NAME, MEMBER);
      const { Contents } = await cloud.clients.s3.listObjectsV2({ Bucket: cloud.stack.bucket, Prefix: 'staged/' });
      const reads = cloud.calls().filter(({ caller, action }) => caller === replacement && action === 'GetObject');
      expect(reads.map(({ params }) => params.Key)).toEqual(expect.arrayContaining(Contents.map(({ Key }) => Key)));
      // An image that was pulled is known by its registry's digest.
      const pod = JSON.parse(await kubectl(`get pod etcd-${replacement} --namespace=kube-system --output=json`));
      expect(pod.status.containerStatuses[0].imageID).not.toContain('registry.k8s.io/etcd@');
    });

    await step('a purge leaves the account as it was', async () => {
      await slipway(cloud, 'delete', NAME, '--yes', '--purge');
      await expectAccount(cloud, before);
    });
  },
  3 * 45 * MINUTES,
);
