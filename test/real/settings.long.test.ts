// The control plane's settings, changed in place. The real components judge them.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startCloud } from '../support/cloud';
import { step } from '../support/story';
import { until } from '../support/workflows';
import { exits, fileIn, instancesOf, kubectlOf, MINUTES, slipway, specFile, valid } from './support';
import { writeThroughout } from './writer';

jest.setTimeout(30 * MINUTES);

const PODS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
const MEMBERS = [1, 2, 3].map((number) => `control-plane-${number}`);

let cloud;
beforeEach(async () => {
  cloud = await startCloud({ machines: 'process' });
});
afterEach(() => cloud?.stop());

const manifestPath = (id, pod) =>
  join(cloud.home, 'local/machines/machines', id, `etc/kubernetes/manifests/${pod}.yaml`);
const manifest = (id, pod) => readFileSync(manifestPath(id, pod), 'utf8');
const manifests = (ids) => ids.map((id) => PODS.map((pod) => manifest(id, pod)));

function specWith({ api = {}, ...controlPlane } = {}) {
  return {
    network: { egress: 'public' },
    api,
    controlPlane,
    workers: [{ name: 'default', min: 1, max: 1 }],
    addons: [{ name: 'ebs-csi', enabled: false }],
  };
}
const apply = (status, name, settings?) =>
  exits(status, cloud, 'apply', '-f', specFile(cloud, name, specWith(settings)));

/** Prints the figures for the manual. */
async function writing(name, label, disturb) {
  const result = await writeThroughout(cloud, name, label, disturb);
  process.stderr.write(`${name}, ${label}: ${JSON.stringify(result)}\n`);
  expect(result.acknowledged).toBeGreaterThan(0);
  expect(result.lost).toBe(0);
}

test('one member: a create quotes what keeps exiting, and each component changes in place or is taken back', async () => {
  let member: string;
  await step('a mistyped flag of the API server fails the create with its own error', async () => {
    const { error } = await apply(1, 'one', { api: { extraArgs: { 'event-tll': '2h' } } });
    expect(error).toMatchObject({
      code: 'ComponentFailed',
      message: expect.stringContaining('unknown flag: --event-tll'),
    });
  });

  await step('so does one of the scheduler', async () => {
    const { error } = await apply(1, 'one', { scheduler: { extraArgs: { 'kube-api-qpz': '9' } } });
    expect(error.message).toContain('unknown flag: --kube-api-qpz');
  });

  await step('the mended spec finishes the create', async () => {
    await apply(0, 'one');
    [member] = await instancesOf(cloud, 'one', MEMBERS[0]);
  });

  fileIn(cloud, 'audit.yaml', 'apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]\n');
  const changed = {
    api: { extraArgs: { 'event-ttl': '2h' }, auditPolicy: './audit.yaml' },
    etcd: { quotaMiB: 512 },
    controllerManager: { extraArgs: { 'terminated-pod-gc-threshold': '100' } },
    scheduler: { extraArgs: { 'kube-api-qps': '90' } },
  };
  await step('the plan says restart, and all four components take their settings on the same machine', async () => {
    const plan = await slipway(cloud, 'plan', '-f', specFile(cloud, 'one', specWith(changed)));
    expect(plan).toMatchObject({ machines: [{ id: member, action: 'restart' }], apiOutage: true });
    await apply(0, 'one', changed);
    expect(await instancesOf(cloud, 'one', MEMBERS[0])).toEqual([member]);
    const flags = [
      `--quota-backend-bytes=${512 * 2 ** 20}`,
      '--event-ttl=2h',
      '--terminated-pod-gc-threshold=100',
      '--kube-api-qps=90',
    ];
    expect(manifests([member])).toEqual([flags.map((flag) => expect.stringContaining(flag))]);
  });

  const good = manifests([member]);
  const refused = async (settings, quotation) => {
    const { error } = await apply(1, 'one', { ...changed, ...settings });
    expect(error).toMatchObject({ code: 'SettingsTakenBack', message: expect.stringMatching(quotation) });
    expect(error.hint).toContain('Its earlier settings serve again');
    expect(manifests([member])).toEqual(good);
    expect(await (await kubectlOf(cloud, 'one'))('get --raw=/readyz')).toBe('ok');
  };
  await step('an audit policy that the API server cannot read is taken back', async () => {
    fileIn(cloud, 'bad.yaml', 'apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Loud}]\n');
    await writing('one', 'taken-back', () =>
      refused({ api: { ...changed.api, auditPolicy: './bad.yaml' } }, /kube-apiserver .*Loud/),
    );
  });

  await step('so is a flag with which the controller manager exits only once it leads', async () => {
    await refused(
      { controllerManager: { extraArgs: { 'node-cidr-mask-size': '8' } } },
      /kube-controller-manager .*mask size/i,
    );
  });

  await step(
    'a member that is replaced meanwhile starts with the settings that served, and equals the old one',
    async () => {
      await slipway(cloud, 'roll', 'one', '--node', member);
      const [next] = await instancesOf(cloud, 'one', MEMBERS[0]);
      expect(next).not.toBe(member);
      expect(manifests([next])).toEqual(good);
      member = next;
      await apply(0, 'one', changed);
    },
  );

  await step('a scheduler that exits makes the cluster invalid, in its own words', async () => {
    const before = manifest(member, 'kube-scheduler');
    writeFileSync(manifestPath(member, 'kube-scheduler'), before.replace('--kube-api-qps=90', '--by-hand=1'));
    await until(async () => {
      const { failures } = await exits(1, cloud, 'validate', 'one');
      expect(failures).toMatchObject([
        { kind: 'ControlPlane', message: expect.stringContaining('unknown flag: --by-hand') },
      ]);
      return true;
    });
    writeFileSync(manifestPath(member, 'kube-scheduler'), before);
    await valid(cloud, 'one');
  });
});

test('three members: no write is lost to a change, and a bad flag touches only the first', async () => {
  await apply(0, 'three', { count: 3 });
  const members = await instancesOf(cloud, 'three', ...MEMBERS);
  const good = { count: 3, api: { extraArgs: { 'event-ttl': '2h' } }, etcd: { quotaMiB: 4096 } };

  await step('etcd and the API server restart on each member', async () => {
    await writing('three', 'changed', () => apply(0, 'three', good));
    for (const id of members) expect(manifest(id, 'kube-apiserver')).toContain('--event-ttl=2h');
  });

  await step('a mistyped flag is taken back', async () => {
    const before = manifests(members);
    const logOf = (id) =>
      readFileSync(join(cloud.home, 'local/machines/machines', id, 'var/log/kube-apiserver.log'), 'utf8');
    await writing('three', 'taken-back', async () => {
      const { error } = await apply(1, 'three', { ...good, api: { extraArgs: { 'event-tll': '2h' } } });
      expect(error.message).toContain('unknown flag: --event-tll');
    });
    expect(manifests(members)).toEqual(before);
    expect(members.filter((id) => logOf(id).includes('event-tll'))).toHaveLength(1);
  });

  await step('the earlier spec restarts nothing, and the same machines are valid', async () => {
    expect((await slipway(cloud, 'plan', '-f', specFile(cloud, 'three', specWith(good)))).machines).toEqual([]);
    await apply(0, 'three', good);
    expect(await instancesOf(cloud, 'three', ...MEMBERS)).toEqual(members);
  });
});
