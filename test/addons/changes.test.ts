// Add-ons that change what Kubernetes cannot change, judged by a real API server and the real helm.
import { manifestOf } from '../../lib/addons/objects';
import { applyAddons } from '../../lib/agent/addons';
import { isRetryable } from '../../lib/agent/base/errors';
import { ifFound } from '../../lib/agent/kubernetes/api';
import { startMirror } from '../../local-cloud/mirror';
import { startControlPlane, until } from './control-plane';

let mirror;
let plane;
let api;

beforeAll(async () => {
  mirror = await startMirror();
  plane = await startControlPlane(mirror.url, ['garbage-collector-controller']);
  api = plane.api;
}, 600_000);

afterAll(async () => {
  await plane?.stop();
  await mirror?.stop();
});

const inline = (name, ...objects) => ({ name, source: { kind: 'inline', text: manifestOf(objects) } });
/** Each add-on is a set of its own. */
const apply = (addon, patience?) => applyAddons(plane.agent, { set: addon.name, addons: [addon] }, patience);
const failureOf = (addon) =>
  apply(addon, 0.2).then(
    () => Promise.reject(new Error('It was applied.')),
    (error) => error,
  );
const object = (apiVersion, kind, name, rest) => ({ apiVersion, kind, metadata: { name }, ...rest });
const podSpec = (image, more = {}) => ({ containers: [{ name: 'main', image, ...more }] });
const job = (name, image, spec = {}) =>
  object('batch/v1', 'Job', name, {
    spec: { template: { spec: { ...podSpec(image), restartPolicy: 'Never' } }, ...spec },
  });
const jobPath = (name, namespace = 'default') => `/apis/batch/v1/namespaces/${namespace}/jobs/${name}`;
const uidAt = async (path) => (await ifFound(api.get(path)))?.metadata.uid;
const imageAt = async (path) => (await api.get(path)).spec.template.spec.containers[0].image;
const workload = (kind, name, app, spec = {}) =>
  object('apps/v1', kind, name, {
    spec: {
      selector: { matchLabels: { app } },
      template: { metadata: { labels: { app } }, spec: podSpec('a') },
      ...spec,
    },
  });
const claimSpec = (storage, more = {}) => ({
  accessModes: ['ReadWriteOnce'],
  resources: { requests: { storage } },
  ...more,
});
const store = (name, storage, replicas = 1) =>
  workload('StatefulSet', name, name, {
    replicas,
    volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec(storage) }],
  });

describe('a Job in a manifest', () => {
  test.each([
    ['image', job('image', 'migrate:2')],
    ['completions', job('completions', 'migrate:1', { completions: 3 })],
  ])('is made again when its %s changes, and only then', async (name, changed) => {
    await apply(inline(name, job(name, 'migrate:1')));
    const first = await uidAt(jobPath(name));
    await apply(inline(name, job(name, 'migrate:1')));
    await apply(inline(name, job(name, 'migrate:1', { backoffLimit: 2 })));
    expect(await uidAt(jobPath(name))).toBe(first);

    await apply(inline(name, changed));
    const second = await api.get(jobPath(name));
    expect(second.metadata.uid).not.toBe(first);
    expect(second.spec).toMatchObject(changed.spec);
    await apply(inline(name, changed));
    expect(await uidAt(jobPath(name))).toBe(second.metadata.uid);
  });

  test('that Kubernetes has cleared away runs again only when it changes, unlike one that a person deleted', async () => {
    const addon = (image, ...more) =>
      inline('cleared', job('cleared', image, { ttlSecondsAfterFinished: 0 }), job('deleted', 'a'), ...more);
    await failureOf(addon('seed:1', object('v1', 'ConfigMap', 'typo', { dtaa: {} })));
    await Promise.all([api.delete(jobPath('cleared')), api.delete(jobPath('deleted'))]);
    await apply(addon('seed:1'));
    await apply(addon('seed:1'));
    expect(await uidAt(jobPath('cleared'))).toBeUndefined();
    expect(await uidAt(jobPath('deleted'))).toBeDefined();
    await apply(addon('seed:2'));
    expect(await imageAt(jobPath('cleared'))).toBe('seed:2');
  });

  test('stays when its new version has a mistake, which is named briefly', async () => {
    await apply(inline('mistaken', job('mistaken', 'a')));
    const before = await uidAt(jobPath('mistaken'));
    const wrong = job('mistaken', 'b');
    wrong.spec.template.spec.containers[0].name = 'Is_Immutable';
    const { message } = await failureOf(inline('mistaken', wrong));
    expect(message).toContain('spec.template.spec.containers[0].name: a lowercase RFC 1123 label');
    expect(message.length).toBeLessThan(400);
    expect(await uidAt(jobPath('mistaken'))).toBe(before);
  });

  test('that was there before the add-on is not deleted, and belongs to it once a person has done that', async () => {
    await api.post(jobPath(''), job('theirs', 'a'));
    const { message, hint } = await failureOf(inline('theirs', job('theirs', 'b')));
    expect(message).toMatch(/cannot change its spec\.template$/);
    expect(hint).toContain('`kubectl delete job.batch theirs -n default`');
    expect(await imageAt(jobPath('theirs'))).toBe('a');
    await api.delete(jobPath('theirs'));
    await apply(inline('theirs', job('theirs', 'b')));
    await apply(inline('theirs', job('theirs', 'c')));
    expect(await imageAt(jobPath('theirs'))).toBe('c');
  });

  test('that still runs is made again only when its pod has stopped, also if the change is taken back', async () => {
    const version = (image) => inline('running', job('running', image, { ttlSecondsAfterFinished: 60 }));
    await apply(version('a'));
    const uid = await uidAt(jobPath('running'));
    const owner = { apiVersion: 'batch/v1', kind: 'Job', name: 'running', uid, blockOwnerDeletion: true };
    const pod = '/api/v1/namespaces/default/pods/running-1';
    const metadata = { name: 'running-1', ownerReferences: [owner], finalizers: ['example.com/stopping'] };
    await api.post('/api/v1/namespaces/default/pods', { metadata, spec: podSpec('a') });
    await api.merge(`${jobPath('running')}/status`, { status: { active: 1, startTime: new Date().toISOString() } });

    const error = await failureOf(version('b'));
    expect([error.message, isRetryable(error)]).toEqual([expect.stringContaining('have not stopped'), true]);
    await until(async () => expect((await api.get(pod)).metadata.deletionTimestamp).toBeDefined());
    expect(isRetryable(await failureOf(version('a')))).toBe(true);
    expect(await uidAt(jobPath('running'))).toBe(uid);
    await api.merge(pod, { metadata: { finalizers: null } });
    await apply(version('a'));
    expect((await api.get(jobPath('running'))).metadata.uid).not.toBe(uid);
  });
});

describe('another kind is not deleted: the field is named, with what to do', () => {
  const RBAC = 'rbac.authorization.k8s.io';
  const binding = (name) =>
    object(`${RBAC}/v1`, 'RoleBinding', 'readers', { roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name } });
  const storageClass = (type) =>
    object('storage.k8s.io/v1', 'StorageClass', 'fast', { provisioner: 'ebs.csi.aws.com', parameters: { type } });
  const frozen = (kind, value) => object('v1', kind, 'frozen', { immutable: true, data: { key: btoa(value) } });
  const pod = (name, image, more?) => object('v1', 'Pod', name, { spec: podSpec(image, more) });
  const claim = (storageClassName) =>
    object('v1', 'PersistentVolumeClaim', 'ledger', { spec: claimSpec('1Gi', { storageClassName }) });
  const service = (clusterIP) => object('v1', 'Service', 'fixed', { spec: { clusterIP, ports: [{ port: 80 }] } });
  const priority = (value) => object('scheduling.k8s.io/v1', 'PriorityClass', 'urgent', { value });
  const volume = (path) =>
    object('v1', 'PersistentVolume', 'disk', {
      spec: { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, hostPath: { path } },
    });

  test.each([
    [
      'selector',
      workload('Deployment', 'web', 'a'),
      workload('Deployment', 'web', 'b'),
      'spec.selector',
      'or run `kubectl delete deployment.apps web -n default`',
    ],
    [
      'claim-templates',
      store('db', '1Gi'),
      store('db', '2Gi', 3),
      'spec.volumeClaimTemplates[0].spec.resources.requests.storage',
      '--cascade=orphan',
    ],
    [
      'storage-class',
      storageClass('gp3'),
      storageClass('io2'),
      'parameters',
      'or run `kubectl delete storageclass.storage.k8s.io fast`',
    ],
    ['role-ref', binding('view'), binding('edit'), 'roleRef', 'or run `kubectl delete rolebinding'],
    ['config-map', frozen('ConfigMap', 'one'), frozen('ConfigMap', 'two'), 'data', 'save what it holds'],
    ['secret', frozen('Secret', 'one'), frozen('Secret', 'two'), 'data', 'save what it holds'],
    [
      'pod',
      pod('once', 'a', { args: ['1'] }),
      pod('once', 'b', { args: ['2'] }),
      'spec.containers[0].args[0]',
      'save what it holds',
    ],
    ['claim', claim('slow'), claim('fast'), 'spec.storageClassName', 'deleting this one would delete data'],
    ['volume', volume('/a'), volume('/b'), 'spec.persistentvolumesource', 'deleting this one would delete data'],
    [
      'cluster-ip',
      service('10.96.0.50'),
      service('10.96.0.51'),
      'spec.clusterIPs[0]',
      'or run `kubectl delete service',
    ],
    ['priority', priority(1), priority(2), 'value', 'or run `kubectl delete priorityclass'],
  ])('%s', async (name, before, after, field, advice) => {
    const read = () =>
      plane.agent.kubectl(['get', '--filename=-', '--output=jsonpath={.metadata.uid} {.metadata.deletionTimestamp}'], {
        input: JSON.stringify(before),
      });
    await apply(inline(name, before));
    const uid = await read();
    const error = await failureOf(inline(name, after));
    const subject = `Add-on ${name}: document 1, line 1 (${after.kind} ${after.metadata.name})`;
    expect(error.message).toBe(`${subject} exists, and Kubernetes cannot change its ${field}`);
    expect(error).toMatchObject({ code: 'AddonFailed', hint: expect.stringContaining(advice) });
    expect(await read()).toBe(uid);
    await apply(inline(name, before));
  });
});

describe('a chart', () => {
  const repo = 'https://charts.example.com';
  const chart = (name, values) => ({
    name,
    source: { kind: 'chart', repo, name: 'shop', version: '1.0.0', namespace: name, values },
  });

  beforeAll(() => {
    const objects = {
      first: job('first', '{{ .Values.image }}'),
      second: job('second', '{{ .Values.image }}'),
      same: job('same', 'a'),
      store: store('store', '{{ .Values.size }}'),
    };
    // Helm quotes this in its refusal, which must not pass for an API server that is away.
    objects.first.spec.template.spec.containers[0].args = ['retry on: 503 and on a webhook that is being terminated'];
    const files = Object.entries(objects).map(([name, each]) => [`templates/${name}.yaml`, JSON.stringify(each)]);
    mirror.addChart({ repo, name: 'shop', version: '1.0.0', files: Object.fromEntries(files) });
  });

  test('has the Jobs that changed made again, and no other', async () => {
    await apply(chart('jobs', { image: 'v1', size: '1Gi' }));
    const same = await uidAt(jobPath('same', 'jobs'));
    await apply(chart('jobs', { image: 'v2', size: '1Gi' }));
    expect(await Promise.all(['first', 'second'].map((name) => imageAt(jobPath(name, 'jobs'))))).toEqual(['v2', 'v2']);
    expect(await uidAt(jobPath('same', 'jobs'))).toBe(same);
  });

  test('that changes another immutable field has it named and loses no Job, and the advice works', async () => {
    await apply(chart('sized', { image: 'v1', size: '1Gi' }));
    const next = chart('sized', { image: 'v2', size: '2Gi' });
    const { message, hint } = await failureOf(next);
    expect(message).toMatch(
      /^Add-on sized: shop\/templates\/store.yaml \(StatefulSet sized\/store\).*volumeClaimTemplates\S+$/,
    );
    expect(await imageAt(jobPath('first', 'sized'))).toBe('v1');
    await plane.agent.kubectl(/`kubectl (.*?)`/.exec(hint)[1].split(' '));
    await apply(next);
    expect(await imageAt(jobPath('first', 'sized'))).toBe('v2');
  });
});
