// What a drain waits for and leaves behind, judged by a real API server. No kubelet runs, so only a pod without a
// grace period ever ends.
import { drainNodes } from '../../lib/agent/drain';
import { clearStaleMarks } from '../../lib/agent/drain/marks';
import { ifFound } from '../../lib/agent/kubernetes/api';
import { startControlPlane, until } from '../addons/control-plane';

const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';
const PODS = '/api/v1/namespaces/default/pods';
const SERVICES = '/api/v1/namespaces/default/services';
const ATTACHMENTS = '/apis/storage.k8s.io/v1/volumeattachments';
const LEASE = 7;
const OUTDATED = { key: 'slipway.io/outdated', value: String(LEASE), effect: 'PreferNoSchedule' };
/** Longer than a test may take, so a drain that waits for it fails the test. */
const FOR_EVER = 3_600;

jest.setTimeout(60_000);

let plane;
let api;
let count = 0;

beforeAll(async () => {
  plane = await startControlPlane();
  api = plane.api;
}, 600_000);
afterEach(async () => {
  for (const { metadata } of await api.list(SERVICES, { fieldSelector: 'spec.type=LoadBalancer' })) {
    await api.delete(`${SERVICES}/${metadata.name}`);
  }
});
afterAll(() => plane?.stop());

/** `between` runs between the drain's passes, where it checks its lease. It is told how many there have been. */
function drain(node, args = {}, between: (passes: number) => unknown = () => {}) {
  let passes = 0;
  const all = { instanceIds: [node], timeoutSeconds: FOR_EVER, force: false, lease: LEASE, ...args };
  return drainNodes(plane.agent, all, async () => void (await between(++passes)));
}
const cancel = () => Promise.reject(new Error('lease lost'));

const nodeOf = (name) => api.get(`/api/v1/nodes/${name}`);
const isExcluded = async (name) => EXCLUDED in ((await nodeOf(name)).metadata.labels ?? {});
/** Without the one that the API server gives each new node. */
const taintsOf = async (name) => (await nodeOf(name)).spec.taints.filter(({ key }) => !key.endsWith('/not-ready'));
const exists = async (pod) => Boolean(await ifFound(api.get(`${PODS}/${pod}`)));

async function addNode({ ready = 'True', labels = {}, taints = [], volumesAttached = [] } = {}) {
  const name = `i-${++count}`;
  const status = { conditions: [{ type: 'Ready', status: ready }], volumesAttached };
  await api.post('/api/v1/nodes', { metadata: { name, labels }, spec: { taints }, status });
  return name;
}

async function addPod(nodeName, spec = {}, metadata = {}) {
  const name = `pod-${++count}`;
  await api.post(PODS, {
    metadata: { name, labels: { name }, ...metadata },
    spec: { nodeName, terminationGracePeriodSeconds: 0, containers: [{ name: 'a', image: 'a' }], ...spec },
  });
  await api.merge(`${PODS}/${name}/status`, {
    status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
  });
  return name;
}

/** Gives what lets the pod go. */
async function hold(name) {
  const budgets = '/apis/policy/v1/namespaces/default/poddisruptionbudgets';
  await api.post(budgets, { metadata: { name }, spec: { minAvailable: 1, selector: { matchLabels: { name } } } });
  const allow = (disruptionsAllowed) =>
    api.merge(`${budgets}/${name}/status`, {
      status: { observedGeneration: 1, disruptionsAllowed, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1 },
    });
  await allow(0);
  return () => allow(1);
}

const addService = (spec = {}, annotations = {}) =>
  api.post(SERVICES, {
    metadata: { name: `service-${++count}`, annotations },
    spec: { type: 'LoadBalancer', ports: [{ port: 443 }], ...spec },
  });

const attach = (nodeName, volume) =>
  api.post(ATTACHMENTS, {
    metadata: { name: volume },
    spec: { attacher: 'ebs.csi.aws.com', nodeName, source: { persistentVolumeName: volume } },
  });

describe('load balancers', () => {
  test('a node leaves them before its pods leave it, and is kept until they have had two minutes', async () => {
    const node = await addNode();
    const [pod] = await Promise.all([addPod(node), addService()]);
    const excludedAgo = (seconds) =>
      api.merge(`/api/v1/nodes/${node}`, {
        metadata: { annotations: { 'slipway.io/excluded-since': new Date(Date.now() - seconds * 1000).toISOString() } },
      });
    const seen = [];
    const result = await drain(node, {}, async (passes) => {
      seen.push([await isExcluded(node), await exists(pod)]);
      await excludedAgo(passes < 3 ? 60 : 120);
    });
    expect(seen).toEqual(Array(3).fill([true, false]));
    expect(result).toEqual({ drained: [node] });
    expect(await isExcluded(node)).toBe(true);
  });

  test('the deadline ends that wait, with a note', async () => {
    const [node] = await Promise.all([addNode(), addService()]);
    const { notes } = await drain(node, { timeoutSeconds: 0 });
    expect(notes).toEqual([expect.stringMatching(`${node} reached its deadline before load balancers`)]);
  });

  const annotation = 'service.beta.kubernetes.io/aws-load-balancer';
  const toPods = { [`${annotation}-type`]: 'external', [`${annotation}-nlb-target-type`]: 'ip' };
  test.each([
    ['no Service has one', {}, () => addService({ type: 'NodePort' })],
    ['they send to pods', {}, () => addService({}, toPods)],
    ['the node is dead', { ready: 'Unknown' }, addService],
    ['the node was out of them anyway', { labels: { [EXCLUDED]: '' } }, addService],
  ])('they are not waited for if %s', async (_, kind, prepare) => {
    const [node] = await Promise.all([addNode(kind), prepare()]);
    expect(await drain(node, {}, cancel)).toEqual({ drained: [node] });
  });

  test('a node stays in them while a budget holds a pod that they can reach only there', async () => {
    const node = await addNode();
    const pod = await addPod(node);
    const release = await hold(pod);
    await addService({ externalTrafficPolicy: 'Local', selector: { name: pod } });
    const seen = [];
    const draining = drain(node, {}, async (passes) => {
      seen.push(await isExcluded(node));
      if (passes === 1) await release();
      if (passes === 3) await cancel();
    });
    await expect(draining).rejects.toThrow('lease lost');
    expect(seen).toEqual([false, false, true]);
  });
});

describe('volumes', () => {
  test('it waits until they are detached from this node', async () => {
    const [node, other] = await Promise.all([addNode(), addNode()]);
    await Promise.all([attach(node, 'orders'), attach(other, 'elsewhere')]);
    const result = await drain(node, {}, (passes) => passes === 2 && api.delete(`${ATTACHMENTS}/orders`));
    expect(result).toEqual({ drained: [node] });
    expect(await ifFound(api.get(`${ATTACHMENTS}/orders`))).toBeUndefined();
  });

  test("the deadline ends that wait, and the note names the volume, also one that only the node's status has", async () => {
    const volumesAttached = [{ name: 'kubernetes.io/iscsi/lun-1', devicePath: '' }];
    const nodes = await Promise.all([addNode(), addNode({ volumesAttached })]);
    await attach(nodes[0], 'stuck');
    const { notes } = await drain(undefined, { instanceIds: nodes, timeoutSeconds: 0 });
    expect(notes.map((note) => note.split(': ')[1]).sort()).toEqual(['kubernetes.io/iscsi/lun-1.', 'stuck.']);
  });

  test("it does not wait for a dead node's", async () => {
    const node = await addNode({ ready: 'Unknown' });
    await attach(node, 'stranded');
    expect(await drain(node, {}, cancel)).toEqual({ drained: [node] });
  });

  test("it does not wait for a DaemonSet's", async () => {
    const node = await addNode({
      volumesAttached: [{ name: 'kubernetes.io/csi/ebs.csi.aws.com^vol-1', devicePath: '' }],
    });
    const [accessModes, size] = [['ReadWriteOnce'], { storage: '1Gi' }];
    const csi = { driver: 'ebs.csi.aws.com', volumeHandle: 'vol-1' };
    await api.post('/api/v1/persistentvolumes', {
      metadata: { name: 'logs' },
      spec: { accessModes, capacity: size, csi },
    });
    await api.post('/api/v1/namespaces/default/persistentvolumeclaims', {
      metadata: { name: 'logs-claim' },
      spec: { accessModes, resources: { requests: size }, volumeName: 'logs' },
    });
    const owner = { apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'd', uid: 'd', controller: true };
    const volumes = [{ name: 'logs', persistentVolumeClaim: { claimName: 'logs-claim' } }];
    await Promise.all([addPod(node, { volumes }, { ownerReferences: [owner] }), attach(node, 'logs')]);
    expect(await drain(node, {}, cancel)).toEqual({ drained: [node] });
  });
});

describe('a pod that comes back', () => {
  test.each([
    ['tolerates everything', { tolerations: [{ operator: 'Exists' }] }, 1],
    ['tolerates every NoSchedule taint', { tolerations: [{ operator: 'Exists', effect: 'NoSchedule' }] }, 1],
    ['tolerates the cordon', { tolerations: [{ key: 'node.kubernetes.io/unschedulable', operator: 'Exists' }] }, 1],
    ['names the node', {}, 2],
  ])('because it %s is left there, and named', async (_, spec, evictions) => {
    const node = await addNode();
    const pods = [await addPod(node, spec)];
    // As its controller would.
    const { notes } = await drain(node, { timeoutSeconds: 10 }, async () => {
      if (!(await exists(pods.at(-1)))) pods.push(await addPod(node, spec));
    });
    expect(pods).toHaveLength(evictions + 1);
    expect(notes).toEqual([expect.stringMatching(`came back to ${node}.*default/${pods.at(-1)}`)]);
  });

  test("does not let the first one's budget be passed over", async () => {
    const node = await addNode();
    await hold(await addPod(node, { tolerations: [{ operator: 'Exists' }] }));
    await expect(drain(node, { timeoutSeconds: 0 })).rejects.toMatchObject({ code: 'DrainTimedOut' });
  });
});

describe('marks', () => {
  const theirs = { key: 'example.com/costly', effect: 'PreferNoSchedule' };
  const upkeepAt = async (number) => {
    const bucket = { readJson: async () => (number === undefined ? undefined : { number }) };
    await clearStaleMarks({ ...plane.agent, bucket }, await api.list('/api/v1/nodes'));
  };

  test('the nodes that are due are tainted before a pod is evicted, and no others', async () => {
    const [node, next, fresh] = await Promise.all([addNode(), addNode({ taints: [theirs] }), addNode()]);
    const pod = await addPod(node);
    const draining = drain(node, { dueIds: [node, next, 'i-0gone'] });
    await until(async () => expect(await exists(pod)).toBe(false));
    expect(await taintsOf(next)).toEqual([theirs, OUTDATED]);
    await draining;
    expect([await taintsOf(next), await taintsOf(fresh)]).toEqual([[theirs, OUTDATED], []]);
    expect(await isExcluded(next)).toBe(false);
  });

  test.each([
    ['fails', { timeoutSeconds: 0 }, undefined],
    ['is cancelled', {}, cancel],
  ])('a drain that %s takes off its own, and leaves the cordon', async (_, args, between) => {
    const [node, labelled, next] = await Promise.all([
      addNode(),
      addNode({ labels: { [EXCLUDED]: 'true' } }),
      addNode({ taints: [theirs] }),
    ]);
    await hold(await addPod(node));
    const instanceIds = [node, labelled];
    await expect(drain(node, { ...args, instanceIds, dueIds: [...instanceIds, next] }, between)).rejects.toThrow();
    expect([await isExcluded(node), await isExcluded(labelled)]).toEqual([false, true]);
    expect([await taintsOf(node), await taintsOf(next)]).toEqual([[], [theirs]]);
    const { metadata, spec } = await nodeOf(node);
    expect([metadata.annotations, spec.unschedulable]).toEqual([undefined, true]);
  });

  test("a policy that protects nodes' labels and taints stops no drain, and is quoted", async () => {
    const [node] = await Promise.all([addNode({ labels: { guarded: 'yes' } }), addService()]);
    const admission = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic';
    const expression =
      'object.spec.taints == oldObject.spec.taints && object.metadata.labels == oldObject.metadata.labels';
    const matchConstraints = {
      objectSelector: { matchLabels: { guarded: 'yes' } },
      resourceRules: [{ operations: ['UPDATE'], apiGroups: [''], apiVersions: ['v1'], resources: ['nodes'] }],
    };
    const metadata = { name: 'guard' };
    await api.post(`${admission}ies`, {
      metadata,
      spec: { matchConstraints, validations: [{ expression, message: 'Hands off' }] },
    });
    await api.post(`${admission}ybindings`, { metadata, spec: { policyName: 'guard', validationActions: ['Deny'] } });
    const probe = () => api.merge(`/api/v1/nodes/${node}?dryRun=All`, { metadata: { labels: { a: 'b' } } });
    await until(() => expect(probe()).rejects.toThrow('Hands off'));

    const pod = await addPod(node);
    const { notes } = await drain(node, { dueIds: [node] });
    expect(notes).toEqual([expect.stringMatching(/taint.*Hands off/), expect.stringMatching(/label.*Hands off/)]);
    expect(await exists(pod)).toBe(false);
  });

  test("a late drain of a cancelled operation leaves the next operation's", async () => {
    const [node, next] = await Promise.all([addNode(), addNode()]);
    await hold(await addPod(node));
    const dueIds = [node, next];
    const overtaken = async () => {
      await drain(node, { dueIds, lease: LEASE + 1, timeoutSeconds: 0, force: true });
      await cancel();
    };
    await expect(drain(node, { dueIds }, overtaken)).rejects.toThrow('lease lost');
    expect([await isExcluded(node), await taintsOf(next)]).toEqual([true, [{ ...OUTDATED, value: String(LEASE + 1) }]]);
  });

  test("a member's upkeep takes them off once their operation is over, and not before", async () => {
    const [node, next] = await Promise.all([addNode(), addNode()]);
    await drain(node, { dueIds: [next] });
    for (const number of [undefined, LEASE]) await upkeepAt(number);
    expect([await isExcluded(node), await taintsOf(next)]).toEqual([true, [OUTDATED]]);
    await upkeepAt(LEASE + 1);
    expect([await isExcluded(node), await taintsOf(next)]).toEqual([false, []]);
  });

  test('a machine that ends whatever becomes of its drain never goes back into load balancers', async () => {
    const node = await addNode();
    await drain(node);
    await hold(await addPod(node));
    const scaleIn = drain(node, { lease: undefined, goesAnyway: true, timeoutSeconds: 0 });
    await expect(scaleIn).rejects.toMatchObject({ code: 'DrainTimedOut' });
    await upkeepAt(LEASE + 1);
    expect(await isExcluded(node)).toBe(true);
  });
});
