// Which add-ons a spec gets, and how a manifest is read.
import { createHash } from 'node:crypto';
import { CreateBucketCommand } from '@aws-sdk/client-s3';
import { clusterAddons, systemAddons } from '../../lib/addons';
import { CATALOGUE } from '../../lib/addons/catalogue';
import { patchFor } from '../../lib/agent/webhook/mutation';
import { s3 } from '../../lib/aws/s3';
import { keys } from '../../lib/protocol/layout';
import { CATALOGUE_NAMES } from '../../lib/spec/catalogue';
import { readManifest } from '../../lib/spec/manifests';
import { Bucket } from '../../lib/store/bucket/bucket';
import { startEndpoint } from '../support/endpoint';
import { contextOf, createTestBucket, recordOf, testStack } from '../support/resources';

const names = (addons) => addons.map(({ name }) => name);
const sourceOf = (addons, name) => addons.find((addon) => addon.name === name).source;

describe('system add-ons', () => {
  const system = (spec, kubernetesVersion = '1.34.3') =>
    systemAddons(contextOf(recordOf(spec, { resolved: { kubernetesVersion } })));

  test.each([
    ['cilium', ['cilium']],
    ['calico', ['calico-crds', 'calico']],
    ['none', []],
  ])('with cni %s', (cni, plugin) => {
    expect(names(system({ network: { cni } }))).toEqual([...plugin, 'aws-cloud-controller-manager']);
  });

  test.each([
    ['1.33.4', 'v1.33.'],
    ['1.37.4', 'v1.37.'],
    ['1.38.0', 'v1.37.'],
  ])("Kubernetes %s gets the cloud controller %s, on the host's network", (version, prefix) => {
    const { values } = sourceOf(system({}, version), 'aws-cloud-controller-manager');
    expect(values).toMatchObject({ image: { tag: expect.stringContaining(prefix) }, hostNetworking: true });
  });

  test("Cilium, which runs beside kube-proxy, leaves pods' host ports to the portmap plugin", () => {
    expect(sourceOf(system({}), 'cilium').values.cni).toEqual({ chainingMode: 'portmap' });
  });

  test("what is pinned to members tolerates the spec's taints there", () => {
    const { values } = sourceOf(system({ controlPlane: { taints: ['own=yes:NoSchedule'] } }), 'cilium');
    expect(values.operator.tolerations).toContainEqual({ key: 'own', operator: 'Exists' });
  });

  test("Calico's operator and Typha tolerate a new node's taints, and not a cordon", () => {
    const { values } = sourceOf(system({ network: { cni: 'calico' } }), 'calico');
    for (const { tolerations } of [values, values.installation.typhaDeployment.spec.template.spec]) {
      expect(tolerations.map(({ key }) => key)).toEqual([
        'node-role.kubernetes.io/control-plane',
        'node.kubernetes.io/not-ready',
        'node.cloudprovider.kubernetes.io/uninitialized',
        'node.kubernetes.io/network-unavailable',
      ]);
    }
  });
});

describe("the cluster's add-ons", () => {
  const OWN = ['slipway.access', 'slipway.service-accounts', 'slipway.pod-identity'];
  let endpoint;
  let bucket;

  async function addonsOf(spec, { buckets = [], state = {} } = {}) {
    const record = recordOf(spec, { state });
    await bucket.write(keys.caCertificate(record.id), 'a certificate');
    return clusterAddons(contextOf(record, { ...testStack, allowed: { ...testStack.allowed, buckets } }));
  }

  beforeAll(async () => {
    endpoint = await startEndpoint();
    await createTestBucket();
    await s3().send(new CreateBucketCommand({ Bucket: 'theirs' }));
    await new Bucket('theirs').write('team/a.yaml', 'from s3');
    bucket = new Bucket(testStack.bucket);
  });
  afterAll(() => endpoint?.stop());

  test('the spec and the catalogue know the same names', () => {
    expect(Object.keys(CATALOGUE).sort()).toEqual([...CATALOGUE_NAMES].sort());
  });

  test("storage is on unless switched off, and the user's follow in order", async () => {
    const addons = [{ name: 'z', manifest: 'https://example.com/z.yaml' }, { name: 'metrics-server' }];
    const storage = ['ebs-csi', 'slipway.storage-class'];
    expect(names(await addonsOf({ addons }))).toEqual([...OWN, ...storage, 'z', 'metrics-server']);
    expect(names(await addonsOf({ addons: [{ name: 'ebs-csi', enabled: false }] }))).toEqual(OWN);
  });

  test('the EBS controller runs as an account that the spec may give a role', async () => {
    const account = {
      namespace: 'kube-system',
      name: 'ebs-csi-controller-sa',
      policyArns: ['arn:aws:iam::aws:policy/A'],
    };
    const state = { 'service-account-role/kube-system/ebs-csi-controller-sa': { arn: 'arn:made' } };
    const addons = await addonsOf({ iam: { serviceAccounts: [account] } }, { state });
    expect(sourceOf(addons, 'ebs-csi').values.controller.serviceAccount).toEqual({ create: false, name: account.name });
    const made = readManifest(sourceOf(addons, OWN[1]).text).filter(({ ref }) => ref.name === account.name);
    expect(made.map(({ text }) => text)).toEqual([expect.stringContaining('"eks.amazonaws.com/role-arn":"arn:made"')]);
  });

  test('an upload is copied to where members can read it, and a missing one is named', async () => {
    const hash = createHash('sha256').update('uploaded').digest('hex');
    const spec = { addons: [{ name: 'mine', manifest: `upload://${hash}` }] };
    await expect(addonsOf(spec)).rejects.toMatchObject({
      code: 'UploadMissing',
      message: expect.stringContaining('mine'),
    });
    await bucket.write(keys.upload('demo', hash), 'uploaded');
    const { key } = sourceOf(await addonsOf(spec), 'mine');
    expect(key).toContain('/control-plane/manifests/');
    expect(String((await bucket.read(key)).body)).toBe('uploaded');
  });

  test("s3:// is read only from allowed buckets, and never from the stack's", async () => {
    const read = (manifest, ...buckets) => addonsOf({ addons: [{ name: 'mine', manifest }] }, { buckets });
    const { key } = sourceOf(await read('s3://theirs/team/a.yaml', 'arn:aws:s3:::theirs'), 'mine');
    expect(String((await bucket.read(key)).body)).toBe('from s3');
    await expect(read('s3://theirs/team/b.yaml', 'arn:aws:s3:::theirs')).rejects.toThrow(/b\.yaml.*NoSuchKey/);
    for (const refused of [
      () => read('s3://theirs/team/a.yaml'),
      () => read('s3://theirs/team/a.yaml', 'arn:aws:s3:::theirs/other/*'),
      () => read(`s3://${testStack.bucket}/${key}`, 'arn:aws:s3:::*'),
    ]) {
      await expect(refused()).rejects.toMatchObject({ code: 'NotAllowed' });
    }
  });
});

describe('reading a manifest', () => {
  const map = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;

  test('empty documents are skipped, and the others keep their text and their line', () => {
    const text = `# top\r\n---\r\n${map('a')}---\n\n---\nnull\n--- # b\n${map('1.10')}`;
    expect(readManifest(text).map(({ ref, place, text }) => [ref.name, place, text])).toEqual([
      ['a', 'document 1, line 2', `---\r\n${map('a')}`],
      ['1.10', 'document 2, line 11', `--- # b\n${map('1.10')}`],
    ]);
  });

  test.each([
    ['a: [1', /not YAML/],
    ['<html>Not found</html>', /no apiVersion and kind/],
    ['- a\n- b', /no apiVersion and kind/],
    ['apiVersion: v1\nkind: Pod\nmetadata: {generateName: a-}', /Pod has no metadata.name/],
    ['apiVersion: apps/v1/x\nkind: Pod\nmetadata: {name: a}', /is no apiVersion/],
    ['apiVersion: v1\nkind: Pod\nmetadata: {name: ..}', /no valid name/],
  ])('%j is refused by its place', (bad, cause) => {
    const read = () => readManifest(`${map('a')}---\n${bad}`);
    expect(read).toThrow(/^document 2, line 5: /);
    expect(read).toThrow(cause);
  });
});

describe("a pod's token", () => {
  test.each([
    ['3600', 3600],
    ['5', 600],
    ['soon', 86_400],
  ])('asked to last %s lasts %d s', (asked, expirationSeconds) => {
    const annotations = { 'eks.amazonaws.com/role-arn': 'arn:a', 'eks.amazonaws.com/token-expiration': asked };
    const [{ value }] = patchFor({ spec: {} }, { metadata: { annotations } }, 'us-east-1');
    expect(value[0].projected.sources[0].serviceAccountToken).toMatchObject({ expirationSeconds });
  });
});
