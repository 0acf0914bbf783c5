// The agent's work inside a cluster, judged by a real API server and the real helm.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { identityOf } from '../../lib/access/identity';
import { clusterAddons, systemAddons } from '../../lib/addons';
import { accessAddon } from '../../lib/addons/access';
import { manifestOf } from '../../lib/addons/objects';
import { serviceAccountsAddon, webhookRegistration } from '../../lib/addons/pod-identity';
import { applyAddons } from '../../lib/agent/addons';
import { isRetryable } from '../../lib/agent/base/errors';
import { Files } from '../../lib/agent/base/files';
import { drainNodes } from '../../lib/agent/drain';
import { ifFound } from '../../lib/agent/kubernetes/api';
import { startWebhook } from '../../lib/agent/webhook';
import { CATALOGUE_NAMES } from '../../lib/spec/catalogue';
import { readManifest } from '../../lib/spec/manifests';
import { startMirror } from '../../local-cloud/mirror';
import { contextOf, recordOf, testStack } from '../support/resources';
import { startControlPlane, until } from './control-plane';

const SAMPLES = join(__dirname, '../../../shared/specs/manifests');

let mirror;
let plane;
let api;

beforeAll(async () => {
  mirror = await startMirror();
  plane = await startControlPlane(mirror.url);
  api = plane.api;
}, 600_000);

afterAll(async () => {
  await plane?.stop();
  await mirror?.stop();
});

const inline = (name, text) => ({
  name,
  source: { kind: 'inline', text: typeof text === 'string' ? text : manifestOf(text) },
});
const apply = (set, ...addons) => applyAddons(plane.agent, { set, addons });
/** For what is meant to fail, and so need not be waited for. */
const failureOf = (set, ...addons) =>
  applyAddons(plane.agent, { set, addons }, 0.2).then(
    () => Promise.reject(new Error('It was applied.')),
    (error) => error,
  );
const core = (plural, name = '', namespace = 'default') => `/api/v1/namespaces/${namespace}/${plural}/${name}`;
const exists = async (path) => Boolean(await ifFound(api.get(path)));
const object = (kind, name, rest = {}, namespace?) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, namespace },
  ...rest,
});
const crd = (group, kind) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${kind.toLowerCase()}s.${group}` },
  spec: {
    group,
    scope: 'Namespaced',
    names: { kind, plural: `${kind.toLowerCase()}s` },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
});

describe('manifests', () => {
  test('a namespace and a CRD go first, wherever they stand', async () => {
    const widget = { ...object('Widget', 'one', {}, 'late'), apiVersion: 'example.com/v1' };
    await apply('order', inline('late', [widget, crd('example.com', 'Widget'), object('Namespace', 'late')]));
    expect(await exists('/apis/example.com/v1/namespaces/late/widgets/one')).toBe(true);
  });

  test('a kind that is defined nowhere is named, and nothing is applied', async () => {
    const gadget = { ...object('Gadget', 'one'), apiVersion: 'nowhere.example.com/v1' };
    const error = await failureOf('unknown', inline('gadgets', [object('ConfigMap', 'before-gadget'), gadget]));
    expect(error).toMatchObject({ code: 'UnknownKind' });
    expect(error.message).toMatch(/gadgets.*Gadget in nowhere.example.com\/v1 \(document 2, line 3\)/);
    expect(await exists(core('configmaps', 'before-gadget'))).toBe(false);
  });

  test('a namespace that is used and declared nowhere is created', async () => {
    await apply('implied', inline('a', [object('ConfigMap', 'a', {}, 'implied')]));
    expect(await exists(core('configmaps', 'a', 'implied'))).toBe(true);
  });

  test('the server reads the text as it was written, also in a list', async () => {
    const pod = (name) => `apiVersion: v1
kind: PodTemplate
metadata: {name: ${name}}
template:
  spec:
    hostNetwork: yes
    volumes: [{name: a, secret: {secretName: a, defaultMode: 0440}}]
    containers:
      - name: a
        image: a
        args:
          - "1.30"
          - |
            ---
            two
`;
    const list = `apiVersion: v1\nkind: List\nitems:\n- ${pod('listed').replaceAll('\n', '\n  ')}`;
    await apply('text', inline('text', `# A comment\n---\n${pod('alone')}--- # more\n${list}\n---\n`));
    for (const name of ['alone', 'listed']) {
      expect((await api.get(core('podtemplates', name))).template.spec).toMatchObject({
        hostNetwork: true,
        volumes: [{ secret: { defaultMode: 0o440 } }],
        containers: [{ args: ['1.30', '---\ntwo\n'] }],
      });
    }
  });

  test.each([
    ['a field that does not exist', object('ConfigMap', 'bad', { dtaa: {} }), /dtaa/],
    ['a namespace that cannot exist', object('ConfigMap', 'bad', {}, 'Not_Valid'), /Not_Valid" is invalid/],
  ])('%s fails at once, and its document is named', async (_, bad, cause) => {
    const error = await failureOf('bad', inline('typo', [object('ConfigMap', 'good'), bad]));
    expect(error.message).toMatch(/^Add-on typo: document 2, line 3 \(ConfigMap .*bad\) was refused/);
    expect(error.message).toMatch(cause);
    expect(isRetryable(error)).toBe(false);
  });

  test('a webhook that is not up yet is a reason to try again, and holds up nothing else', async () => {
    const webhook = {
      name: 'not-up.example.com',
      clientConfig: { service: { namespace: 'default', name: 'not-up' } },
      rules: [{ operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: ['limitranges'] }],
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    };
    const configuration = object('ValidatingWebhookConfiguration', 'not-up', { webhooks: [webhook] });
    await apply('guard', inline('guard', [{ ...configuration, apiVersion: 'admissionregistration.k8s.io/v1' }]));
    const guarded = object('LimitRange', 'guarded');
    await until(() => expect(api.post(`${core('limitranges')}?dryRun=All`, guarded)).rejects.toThrow('webhook'));

    const addon = inline('early', [guarded, object('ConfigMap', 'behind')]);
    const error = await failureOf('early', addon);
    expect(error.message).toMatch(/document 1.*failed calling webhook/);
    expect(isRetryable(error)).toBe(true);
    expect(await exists(core('configmaps', 'behind'))).toBe(true);
    await Promise.all([apply('early', addon), apply('guard')]);
    expect(await exists(core('limitranges', 'guarded'))).toBe(true);
  });

  test('a URL is fetched through the mirror, and a missing or empty one prunes nothing', async () => {
    const from = (file) => ({ name: 'remote', source: { kind: 'url', url: `https://example.com/${file}` } });
    const text = manifestOf([object('ConfigMap', 'remote')]);
    mirror.addFile('https://example.com/a.yaml', Buffer.from(`\ufeff${text}`, 'utf16le'));
    mirror.addFile('https://example.com/empty.yaml', '# Nothing\n');
    await apply('url', from('a.yaml'));
    expect((await failureOf('url', from('b.yaml'))).message).toMatch(/remote.*b\.yaml answered HTTP 404/);
    expect((await failureOf('url', from('empty.yaml'))).message).toMatch(/holds no object/);
    expect(await exists(core('configmaps', 'remote'))).toBe(true);
  });

  test('without its kubeconfig the agent tries no other server', async () => {
    const lost = { ...plane.agent, files: new Files(plane.agent.files.path('/empty')) };
    await expect(applyAddons(lost, { set: 'x', addons: [] })).rejects.toThrow(/slipway-agent.conf has no server/);
  });
});

describe('pruning', () => {
  const map = (name, data = {}, namespace?) => object('ConfigMap', name, { data }, namespace);

  test('an update changes fields, prunes what left, and brings back what was deleted', async () => {
    await apply('update', inline('a', [map('stays', { old: '1' }), map('leaves'), map('deleted')]));
    await api.delete(core('configmaps', 'deleted'));
    await apply('update', inline('a', [map('stays', { new: '2' }, 'default'), map('deleted')]));
    expect((await api.get(core('configmaps', 'stays'))).data).toEqual({ new: '2' });
    expect(await exists(core('configmaps', 'leaves'))).toBe(false);
    expect(await exists(core('configmaps', 'deleted'))).toBe(true);
  });

  test('an add-on that leaves keeps only what holds data or was there before it', async () => {
    await api.post(core('configmaps'), map('theirs'));
    const objects = [object('Namespace', 'data'), crd('example.com', 'Record'), map('theirs'), map('ours', {}, 'data')];
    await apply('leave', inline('a', objects));
    expect(await apply('leave')).toEqual({ applied: [], removed: ['a'] });
    expect(await exists(core('configmaps', 'ours', 'data'))).toBe(false);
    expect(await exists(core('configmaps', 'theirs'))).toBe(true);
    expect((await api.get('/api/v1/namespaces/data')).metadata.deletionTimestamp).toBeUndefined();
    expect(await exists('/apis/example.com/v1/records')).toBe(true);
    expect(await apply('leave')).toEqual({ applied: [], removed: [] });
  });

  test('an object that moves to another add-on, or loses a namespace that it never had, is the same one', async () => {
    const role = (namespace?) => ({
      ...object('ClusterRole', 'respelled', {}, namespace),
      apiVersion: 'rbac.authorization.k8s.io/v1',
    });
    const paths = [core('configmaps', 'moves'), '/apis/rbac.authorization.k8s.io/v1/clusterroles/respelled'];
    const uids = () => Promise.all(paths.map(async (path) => (await api.get(path)).metadata.uid));
    await apply('move', inline('a', [map('moves'), role('web')]));
    const before = await uids();
    await apply('move', inline('a', [role()]), inline('b', [map('moves')]));
    await apply('move', inline('renamed', [role(), map('moves')]));
    expect(await uids()).toEqual(before);
    await apply('move');
    expect(await Promise.all(paths.map(exists))).toEqual([false, false]);
  });

  test('what a failed apply made is pruned too', async () => {
    await failureOf('half', inline('a', [map('half-made'), map('NOT VALID')]));
    expect(await exists(core('configmaps', 'half-made'))).toBe(true);
    await apply('half');
    expect(await exists(core('configmaps', 'half-made'))).toBe(false);
  });
});

describe('charts', () => {
  const repo = 'https://charts.example.com';
  const chart = (values, more = {}) => ({
    name: 'web',
    source: { kind: 'chart', repo, name: 'web', version: '1.2.3', namespace: 'shop', values, ...more },
  });
  const greeting = async () => (await ifFound(api.get(core('configmaps', 'web', 'shop'))))?.data.greeting;
  const revisions = () => api.list(core('secrets', '', 'shop'), { labelSelector: 'owner=helm' });

  beforeAll(() => {
    const template = JSON.stringify(object('ConfigMap', 'web', { data: { greeting: '{{ .Values.greeting }}' } }));
    mirror.addChart({ repo, name: 'web', version: '1.2.3', files: { 'templates/map.yaml': template } });
  });

  test('a release is installed, left alone, mended, finished after a crash, updated and removed', async () => {
    await apply('chart', chart({ greeting: 'hello' }));
    await apply('chart', chart({ greeting: 'hello' }));
    expect(await greeting()).toBe('hello');
    expect(await revisions()).toHaveLength(1);

    // As a helm that was killed during the install leaves it.
    const [{ metadata }] = await revisions();
    await api.merge(core('secrets', metadata.name, 'shop'), { metadata: { labels: { status: 'pending-install' } } });
    await apply('chart', chart({ greeting: 'again' }));
    expect(await greeting()).toBe('again');
    expect((await revisions()).map((each) => each.metadata.labels.status)).toEqual(['deployed']);

    await api.delete(core('configmaps', 'web', 'shop'));
    await apply('chart', chart({ greeting: 'again' }));
    expect(await greeting()).toBe('again');

    // With no mirror between, helm reads the repository itself.
    const direct = `${mirror.url}/charts.example.com`;
    const index = await (await fetch(`${direct}/index.yaml`)).text();
    mirror.addFile(`${repo}/index.yaml`, index.replace(repo, direct));
    await apply('chart', chart({ greeting: 'direct' }, { repo: direct }));
    expect(await greeting()).toBe('direct');

    await apply('chart');
    expect(await greeting()).toBeUndefined();
    expect(await revisions()).toEqual([]);
  });

  test.each(['external-dns', 'own-dns'])(
    "an entry's service account stays when the user's own chart, named %s, takes the entry's place",
    async (name) => {
      const account = { namespace: 'kube-system', name: 'external-dns' };
      const roleArn = 'arn:aws:iam::123456789012:role/dns';
      const release = (addon, chartName, template) => {
        const files = { 'templates/one.yaml': JSON.stringify(template) };
        mirror.addChart({ repo, name: chartName, version: '1.2.3', files });
        return { ...chart({}, { name: chartName, namespace: account.namespace }), name: addon };
      };
      await apply('hand-over', release('external-dns', 'with-account', object('ServiceAccount', account.name)));

      const record = recordOf({ iam: { serviceAccounts: [{ ...account, roleArn }] } });
      const accounts = serviceAccountsAddon(contextOf(record, testStack), []);
      await apply('hand-over', accounts, release(name, 'without-account', object('ConfigMap', 'own-dns')));
      const { metadata } = await api.get(core('serviceaccounts', account.name, account.namespace));
      expect(metadata.annotations['eks.amazonaws.com/role-arn']).toBe(roleArn);

      await apply('hand-over');
      await ifFound(api.delete(core('serviceaccounts', account.name, account.namespace)));
    },
  );

  test('a version that does not exist is named', async () => {
    const error = await failureOf('no-chart', chart({}, { version: '9.9.9' }));
    expect(error.message).toMatch(/^Add-on web: .* no chart web 9\.9\.9/);
    expect(isRetryable(error)).toBe(false);
  });

  test("Calico and the whole catalogue install from the local mirror's stand-ins", async () => {
    const record = recordOf({ network: { cni: 'calico' }, addons: CATALOGUE_NAMES.map((name) => ({ name })) });
    const bucket = { read: async () => ({ body: Buffer.from(plane.ca.certificate) }) };
    const context = { ...contextOf(record, testStack), bucket };
    // Access, accounts and the webhook have their own tests below.
    await apply('built-in', ...systemAddons(context), ...(await clusterAddons(context)).slice(3));

    const names = async (path) => (await api.list(path)).map(({ metadata }) => metadata.name);
    expect(await names('/apis/apps/v1/daemonsets')).toEqual(['calico-node', 'aws-cloud-controller-manager']);
    expect(await names('/apis/gateway.networking.k8s.io/v1/gatewayclasses')).toEqual(['envoy']);
    expect(await names('/apis/storage.k8s.io/v1/storageclasses')).toEqual(['gp3']);
    const controller = await api.get('/apis/apps/v1/namespaces/kube-system/deployments/ebs-csi-controller');
    expect(controller.spec.template.spec).toMatchObject({ hostNetwork: true, containers: [{ name: 'stand-in' }] });

    expect((await apply('built-in')).removed).toContain('metrics-server');
    expect(await names('/apis/apps/v1/deployments')).toEqual([]);
  }, 300_000);
});

describe('access', () => {
  const role = (name) => `arn:aws:iam::123456789012:role/${name}`;
  const session = (name) => `arn:aws:sts::123456789012:assumed-role/${name}/someone`;
  const access = [
    { principal: role('viewer'), role: 'view' },
    { principal: role('dev'), role: 'edit', namespaces: ['web'] },
  ];
  const record = recordOf({ access });
  const as = (arn, ceiling?) => plane.connect(identityOf(record, arn, ceiling));
  const write = (client, namespace) =>
    client.post(`${core('configmaps', '', namespace)}?dryRun=All`, object('ConfigMap', 'probe'));
  const refused = (request) => expect(request).rejects.toMatchObject({ status: 403 });

  beforeEach(() => apply('access', accessAddon(record)));

  test('view reads, and neither writes nor sees Secrets', async () => {
    const viewer = await as(session('viewer'));
    await until(() => Promise.all([viewer.list('/api/v1/pods'), viewer.list('/api/v1/nodes')]));
    await refused(write(viewer, 'default'));
    await refused(viewer.list('/api/v1/secrets'));
  });

  test('edit is held to its namespace', async () => {
    const dev = await as(session('dev'));
    await until(() => write(dev, 'web'));
    await refused(write(dev, 'default'));
    await refused(dev.list(core('pods')));
  });

  test('the creator is admin, and asking for view gives less and never more', async () => {
    const [creator, modest, dev] = await Promise.all([
      as(record.createdBy.arn),
      as(record.createdBy.arn, 'view'),
      as(session('dev'), 'view'),
    ]);
    await until(() => Promise.all([write(creator, 'kube-system'), modest.list('/api/v1/pods')]));
    await refused(write(modest, 'default'));
    await until(() => dev.list(core('pods', '', 'web')));
    await refused(write(dev, 'web'));
    await refused(dev.list(core('pods')));
  });

  test('removing an entry ends the rights of a certificate that is still valid', async () => {
    await until(async () => (await as(session('viewer'))).list('/api/v1/pods'));
    const [viewer, dev] = await Promise.all([as(session('viewer')), as(session('dev'))]);
    await apply('access', accessAddon(recordOf()));
    await until(() => refused(viewer.list('/api/v1/pods')));
    await until(() => refused(write(dev, 'web')));
  });
});

describe('pod identity', () => {
  const roleArn = 'arn:aws:iam::123456789012:role/app';
  const accounts = (...serviceAccounts) => serviceAccountsAddon(contextOf(recordOf({ iam: { serviceAccounts } })), []);
  const admit = async (serviceAccountName, annotations = {}) => {
    const containers = [
      { name: 'app', image: 'a' },
      { name: 'own-region', image: 'a', env: [{ name: 'AWS_REGION', value: 'eu-west-1' }] },
    ];
    const spec = { serviceAccountName, containers, initContainers: [{ name: 'init', image: 'a' }] };
    const pod = { ...object('Pod', 'probe', { spec }), metadata: { name: 'probe', annotations } };
    return (await api.post(`${core('pods')}?dryRun=All`, pod)).spec;
  };
  const variables = ({ env = [] }) => Object.fromEntries(env.map(({ name, value }) => [name, value]));
  let server;
  let registration;

  beforeAll(async () => {
    server = await startWebhook(plane.agent, 0);
    registration = webhookRegistration(plane.ca.certificate, server.address().port);
    await api.post(core('serviceaccounts'), object('ServiceAccount', 'app'));
  });
  beforeEach(async () => {
    await apply('pods', accounts({ namespace: 'default', name: 'app', roleArn }), registration);
    await until(async () => expect(variables((await admit('app')).containers[0]).AWS_ROLE_ARN).toBe(roleArn));
  });

  afterAll(async () => {
    await apply('pods');
    server.close().closeAllConnections();
  });

  test("a pod of an annotated account gets EKS' token and environment", async () => {
    const { containers, initContainers, volumes } = await admit('app');
    const folder = '/var/run/secrets/eks.amazonaws.com/serviceaccount';
    expect(volumes.find(({ name }) => name === 'aws-iam-token').projected.sources).toEqual([
      { serviceAccountToken: { audience: 'sts.amazonaws.com', expirationSeconds: 86_400, path: 'token' } },
    ]);
    for (const container of [containers[0], initContainers[0]]) {
      expect(container.volumeMounts).toContainEqual({ name: 'aws-iam-token', mountPath: folder, readOnly: true });
      expect(variables(container)).toMatchObject({
        AWS_ROLE_ARN: roleArn,
        AWS_WEB_IDENTITY_TOKEN_FILE: `${folder}/token`,
        AWS_REGION: 'us-east-1',
      });
    }
    expect(containers[1].env.filter(({ name }) => /REGION$/.test(name))).toEqual([
      { name: 'AWS_REGION', value: 'eu-west-1' },
    ]);
  });

  test('other pods, and skipped containers, are left alone', async () => {
    expect((await admit('default')).containers[0].env).toBeUndefined();
    const { containers } = await admit('app', { 'eks.amazonaws.com/skip-containers': 'init, app' });
    expect(containers.map((container) => variables(container).AWS_ROLE_ARN)).toEqual([undefined, roleArn]);
  });

  test('an account that was there before stays when its entry goes, without the role', async () => {
    await apply('pods', accounts(), registration);
    expect((await admit('app')).containers[0].env).toBeUndefined();
  });
});

describe('drain', () => {
  const drain = (instanceIds, more = {}, checkLease = async () => {}) =>
    drainNodes(plane.agent, { instanceIds, timeoutSeconds: 100, force: false, ...more }, checkLease);
  const addNode = (name, ready = 'True') =>
    api.post('/api/v1/nodes', {
      ...object('Node', name, { spec: { providerID: `aws:///us-east-1a/${name}` } }),
      status: { conditions: [{ type: 'Ready', status: ready }] },
    });
  // With no kubelet, only a pod without a grace period ever ends.
  async function addPod(name, nodeName, { grace = 0, ...metadata } = {}) {
    const spec = { nodeName, terminationGracePeriodSeconds: grace, containers: [{ name: 'a', image: 'a' }] };
    await api.post(core('pods'), {
      ...object('Pod', name, { spec }),
      metadata: { name, labels: { name }, ...metadata },
    });
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    await api.merge(`${core('pods', name)}/status`, { status });
  }
  async function addBudget(name) {
    const budgets = '/apis/policy/v1/namespaces/default/poddisruptionbudgets';
    const spec = { minAvailable: 1, selector: { matchLabels: { name } } };
    await api.post(budgets, { ...object('PodDisruptionBudget', `${name}-budget`, { spec }), apiVersion: 'policy/v1' });
    const allow = (disruptionsAllowed) =>
      api.merge(`${budgets}/${name}-budget/status`, {
        status: { observedGeneration: 1, disruptionsAllowed, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1 },
      });
    await allow(0);
    return allow;
  }

  test("it cordons and evicts, but not the machine's own pods or another node's", async () => {
    const nodes = ['i-01', 'i-02'];
    await Promise.all(nodes.map((name) => addNode(name)));
    const owner = { apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'd', uid: 'd', controller: true };
    await addPod('plain', 'i-01');
    await addPod('daemon', 'i-01', { ownerReferences: [owner] });
    await addPod('elsewhere', 'i-02');
    expect(await drain(['i-01', 'i-0withoutnode'])).toEqual({ drained: ['i-01'] });
    const pods = (await api.list(core('pods'))).filter(({ spec }) => nodes.includes(spec.nodeName));
    expect(pods.map(({ metadata }) => metadata.name)).toEqual(['daemon', 'elsewhere']);
    const found = await Promise.all(nodes.map((name) => api.get(`/api/v1/nodes/${name}`)));
    expect(found.map(({ spec }) => spec.unschedulable)).toEqual([true, undefined]);
  });

  test('at the deadline it names the pod and the budget, and only force deletes the pod', async () => {
    await addNode('i-03');
    await addPod('db', 'i-03');
    await addBudget('db');
    const error = await drain(['i-03'], { timeoutSeconds: 1 }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'DrainTimedOut' });
    expect(error.message).toMatch(/default\/db on i-03 cannot be evicted.*db-budget/);
    expect(await exists(core('pods', 'db'))).toBe(true);
    await drain(['i-03'], { timeoutSeconds: 0, force: true });
    expect(await exists(core('pods', 'db'))).toBe(false);
  });

  test('a budget that clears is waited for', async () => {
    await addNode('i-04');
    await Promise.all([addPod('cache', 'i-04'), addPod('free', 'i-04')]);
    const allow = await addBudget('cache');
    const draining = drain(['i-04']);
    await until(async () => expect(await exists(core('pods', 'free'))).toBe(false));
    expect(await exists(core('pods', 'cache'))).toBe(true);
    await allow(1);
    await draining;
    expect(await exists(core('pods', 'cache'))).toBe(false);
  });

  test.each([0, 100])(
    'with %d s left, a forced drain that has lost its lease deletes nothing',
    async (timeoutSeconds) => {
      const [node, pod] = [`i-07${timeoutSeconds}`, `ledger-${timeoutSeconds}`];
      await addNode(node);
      await addPod(pod, node);
      await addBudget(pod);
      const lost = () => Promise.reject(new Error('lease lost'));
      await expect(drain([node], { timeoutSeconds, force: true }, lost)).rejects.toThrow('lease lost');
      expect(await exists(core('pods', pod))).toBe(true);
    },
  );

  test('a pod that does not stop is named, unless its node is dead', async () => {
    await Promise.all([addNode('i-05'), addNode('i-06', 'Unknown')]);
    await Promise.all([addPod('slow', 'i-05', { grace: 30 }), addPod('lost', 'i-06', { grace: 30 })]);
    await expect(drain(['i-05'], { timeoutSeconds: 0 })).rejects.toThrow('default/slow on i-05 has not stopped');
    expect(await drain(['i-06'])).toEqual({ drained: ['i-06'] });
  });
});

// Each is removed again, because its webhooks and API services never come up.
(existsSync(SAMPLES) ? describe : describe.skip)('published manifests (skipped without the samples)', () => {
  const sample = (name) => inline(name, readFileSync(join(SAMPLES, `${name}.yaml`), 'utf8'));
  const listed = async (set, name) =>
    JSON.parse((await api.get(core('configmaps', `slipway-addon.${set}.${name}`, 'kube-system'))).data.entry).objects;

  test.each(['fluent-bit-cloudwatch', 'ingress-nginx-aws', 'metrics-server'])('%s applies, twice', async (name) => {
    const addon = sample(name);
    await apply(name, addon);
    await apply(name, addon);
    const found = await plane.agent.kubectl(['get', '--filename=-', '--output=name'], { input: addon.source.text });
    expect(found.trim().split('\n')).toHaveLength((await listed(name, name)).length);
    await apply(name);
  });

  test("the load balancer controller names cert-manager's kinds without them, and applies with them", async () => {
    const addon = sample('aws-load-balancer-controller');
    // The catalogue's cert-manager, which another test installs, leaves its definitions behind.
    const definitions = ['certificates', 'issuers'].map(
      (plural) => `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${plural}.cert-manager.io`,
    );
    for (const path of definitions) await ifFound(api.delete(path));
    await until(async () => expect(await Promise.all(definitions.map(exists))).toEqual([false, false]));
    expect((await failureOf('lb', addon)).message).toMatch(
      /Certificate in cert-manager.io\/v1.* Issuer in cert-manager/,
    );
    const kinds = inline('cert-manager', [crd('cert-manager.io', 'Certificate'), crd('cert-manager.io', 'Issuer')]);
    await apply('lb', kinds, addon);
    const found = await plane.agent.kubectl(['get', '--filename=-', '--output=name'], { input: addon.source.text });
    expect(found.trim().split('\n')).toHaveLength(readManifest(addon.source.text).length);
    await apply('lb');
  });
});
