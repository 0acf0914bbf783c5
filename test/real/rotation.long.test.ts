// Rotations of keys, through the CLI. Real etcd and the real API server judge what is still accepted.
import { startCloud } from '../support/cloud';
import { step } from '../support/story';
import { operationNow, SMALL, until } from '../support/workflows';
import { ALL, credentialsOf, currentSecretsKeys, secretsKeysIn, taken } from './credentials';
import { fileOn } from './inside';
import { exits, instancesOf, itemsOf, kubectlOf, lose, MINUTES, slipway, specFile, valid } from './support';
import { writeThroughout } from './writer';

jest.setTimeout(45 * MINUTES);

const MEMBERS = [1, 2, 3].map((number) => `control-plane-${number}`);
const ROLE = 'arn:aws:iam::123456789012:role/app';
const SPEC = {
  ...SMALL,
  addons: [{ name: 'ebs-csi', enabled: false }],
  iam: { serviceAccounts: [{ namespace: 'default', name: 'app', roleArn: ROLE }] },
};

let cloud;
beforeEach(async () => {
  cloud = await startCloud({ machines: 'process' });
});
afterEach(() => cloud?.stop());

const create = (name: string, more = {}, ...flags: string[]) =>
  slipway(cloud, 'create', '-f', specFile(cloud, name, { ...SPEC, ...more }), ...flags);
const rotate = (name: string, ...flags: string[]) => slipway(cloud, 'rotate', name, '--yes', ...flags);
const kubectl = async (name: string, line: string, ...more: string[]) => (await kubectlOf(cloud, name))(line, ...more);
const secretOf = async (name: string, secret: string) =>
  atob(await kubectl(name, `get secret ${secret} --output=jsonpath={.data.word}`));

const renewers = (name: string) =>
  kubectl(
    name,
    'get clusterrolebinding kubeadm:node-autoapprove-certificate-rotation --output=jsonpath={.subjects[*].name}',
  );

async function expectRoleForPods(name: string) {
  const overrides = '--overrides={"spec":{"serviceAccountName":"app"}}';
  expect(await kubectl(name, `run p --image=a ${overrides} --dry-run=server --output=json`)).toContain(ROLE);
}

async function expectOneCaEverywhere(name: string) {
  const [[member], [worker]] = [await instancesOf(cloud, name, MEMBERS[0]), await instancesOf(cloud, name, 'default')];
  const ca = fileOn(cloud, member, 'etc/kubernetes/pki/ca.crt');
  const dataOf = async (what: string) => JSON.parse(await kubectl(name, `get configmap ${what} --output=json`)).data;
  const count = (pem: string) => pem.match(/BEGIN CERTIFICATE/g).length;
  expect(fileOn(cloud, worker, 'etc/kubernetes/pki/ca.crt')).toBe(ca);
  for (const node of [member, worker])
    expect(await kubectl(name, `get --raw=/api/v1/nodes/${node}/proxy/healthz`)).toBe('ok');
  await until(async () => (await dataOf('kube-root-ca.crt'))['ca.crt'] === ca, 90);
  expect((await dataOf('cluster-info --namespace=kube-public')).kubeconfig).toContain(btoa(ca));
  expect(await renewers(name)).toBe('system:nodes');
  const forOthers = await dataOf('extension-apiserver-authentication --namespace=kube-system');
  // The user CA is the second.
  expect([count(forOthers['client-ca-file']), count(forOthers['requestheader-client-ca-file'])]).toEqual([2, 1]);
}

test('one member: a rotation resumes after a cancel and a lost member, and earlier backups still open', async () => {
  await create('one');
  await kubectl('one', 'create secret generic early --from-literal=word=before');
  const old = await credentialsOf(cloud, 'one', 'old');
  const { id: backup } = await slipway(cloud, 'backup', 'one');
  const member = async () => (await instancesOf(cloud, 'one', MEMBERS[0]))[0];
  let middle: string;

  await step(
    'the first command is cancelled as the member restarts, the member is lost, and the command goes on',
    async () => {
      const begun = await rotate('one', '--keys', 'all', '--no-wait');
      await until(
        async () => (await operationNow(cloud, begun)).tasks.some(({ key }) => key === 'keys/sign/restart'),
        900,
      );
      await slipway(cloud, 'cancel', 'one');
      await lose(cloud, 'one', MEMBERS[0]);
      expect((await slipway(cloud, 'get', 'one')).health.next).toBe('slipway rotate one --keys all --yes');
      expect(await exits(2, cloud, 'rotate', 'one', '--complete', '--yes')).toMatchObject({
        error: { code: 'RotationUnderWay' },
      });
      const { notes } = await rotate('one', '--keys', 'all');
      expect(notes.join('\n')).toMatch(/makes no further keys.*tokens of the old key.*default\/old/s);
      expect(await taken(cloud, 'one', old)).toEqual(ALL);
      await expectRoleForPods('one');
      expect(await renewers('one')).toBe('');
      middle = (await slipway(cloud, 'backup', 'one')).id;
    },
  );

  await step('the second command drops every old credential', async () => {
    await rotate('one', '--complete');
    expect(await taken(cloud, 'one', old)).toEqual([]);
    expect(await secretsKeysIn(cloud, await member())).toEqual([expect.stringMatching(/^key-/)]);
    await expectOneCaEverywhere('one');
    await expectRoleForPods('one');
  });

  await step('a backup from before restores in place, and brings no old key back', async () => {
    await kubectl('one', 'create secret generic late --from-literal=word=after');
    await slipway(cloud, 'restore', 'one', '--backup', backup, '--yes');
    expect(await secretOf('one', 'early')).toBe('before');
    await expect(secretOf('one', 'late')).rejects.toThrow('NotFound');
    expect(await taken(cloud, 'one', old)).toEqual([]);
    expect(await currentSecretsKeys(cloud, await member())).toEqual([expect.stringMatching(/^key-/)]);
    await expectOneCaEverywhere('one');
    await expectRoleForPods('one');
    // Its Secret came back with a token of the old key.
    expect(await taken(cloud, 'one', await credentialsOf(cloud, 'one', 'old'))).toEqual(
      expect.arrayContaining(['long-lived token']),
    );
    expect((await valid(cloud, 'one')).warnings.filter(({ kind }) => kind === 'Pending')).toEqual([]);
  });

  await step(
    'the Secrets key alone is rotated again, on the same machines, and old credentials go on working',
    async () => {
      const [now, machines] = [
        await credentialsOf(cloud, 'one', 'now'),
        await instancesOf(cloud, 'one', MEMBERS[0], 'default'),
      ];
      const [before] = await currentSecretsKeys(cloud, await member());
      const { notes } = await rotate('one', '--keys', 'secrets');
      expect(notes.filter((note) => note.includes('restarted'))).toEqual([
        'kube-apiserver on control-plane-1 restarted with new settings.',
      ]);
      await rotate('one', '--complete');
      expect(await secretsKeysIn(cloud, await member())).toEqual([expect.not.stringMatching(before)]);
      expect(await instancesOf(cloud, 'one', MEMBERS[0], 'default')).toEqual(machines);
      expect(await taken(cloud, 'one', now)).toEqual(ALL.filter((kind) => kind !== 'join token'));
    },
  );

  await step('a new cluster starts from a backup that was taken between the two commands', async () => {
    await slipway(cloud, 'delete', 'one', '--yes');
    await create('copy', {}, '--from-backup', middle);
    expect(await secretOf('copy', 'early')).toBe('before');
    await expectOneCaEverywhere('copy');
  });
});

test('three members: a client that writes throughout a whole rotation loses nothing', async () => {
  await create('three', { controlPlane: { count: 3 } });
  const members = await instancesOf(cloud, 'three', ...MEMBERS);
  // More than one page of them.
  for (let index = 0; index < 25; index++)
    await kubectl('three', `create secret generic s${index} --from-literal=word=w${index}`);
  const old = await credentialsOf(cloud, 'three', 'old');
  const uids = async () =>
    (await itemsOf(await kubectlOf(cloud, 'three'), 'pods --all-namespaces'))
      .filter(({ metadata }) => metadata.ownerReferences[0].kind !== 'Node')
      .map(({ metadata }) => metadata.uid);
  const pods = await uids();

  async function writing(label: string, ...flags: string[]) {
    const result = await writeThroughout(cloud, 'three', label, () => rotate('three', ...flags));
    process.stderr.write(`rotation, ${label}: ${JSON.stringify(result)}\n`);
    expect(result.lost).toBe(0);
    expect(result.acknowledged).toBeGreaterThan(10 * result.failed);
  }

  await step('after the first command, old and new credentials both work, and every pod is new', async () => {
    await writing('keys', '--keys', 'all');
    expect(await taken(cloud, 'three', old)).toEqual(ALL);
    expect(await taken(cloud, 'three', await credentialsOf(cloud, 'three', 'between'))).toEqual(ALL);
    // Kubernetes takes a minute to clear away the DaemonSets' pods of the worker that has gone.
    await until(async () => (await uids()).every((uid) => !pods.includes(uid)));
    await expectRoleForPods('three');
    const left = { kind: 'Pending', message: expect.stringContaining('slipway rotate three --complete') };
    expect((await slipway(cloud, 'get', 'three')).pending).toMatchObject([left]);
    expect((await valid(cloud, 'three')).warnings).toEqual(expect.arrayContaining([expect.objectContaining(left)]));
  });

  await step('after the second, only the new ones do, and no machine has gone', async () => {
    const workers = await instancesOf(cloud, 'three', 'default');
    await writing('complete', '--complete');
    expect(await taken(cloud, 'three', old)).toEqual([]);
    expect(await instancesOf(cloud, 'three', ...MEMBERS, 'default')).toEqual([...members, ...workers].sort());
    for (const id of members) expect(await secretsKeysIn(cloud, id)).toEqual([expect.stringMatching(/^key-/)]);
    expect([await secretOf('three', 's0'), await secretOf('three', 's9')]).toEqual(['w0', 'w9']);
    await expectOneCaEverywhere('three');
    await expectRoleForPods('three');
    expect(await slipway(cloud, 'get', 'three')).toMatchObject({ phase: 'ready', pending: [] });
  });
});
