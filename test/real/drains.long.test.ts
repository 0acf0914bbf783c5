// Workers leave a cluster of process machines, through the deployed workflows. The real API server, controller
// manager and scheduler judge. No cloud controller makes a load balancer, and no driver attaches a volume.
import { startCloud } from '../support/cloud';
import { step } from '../support/story';
import { ended, http, operationNow, start, until } from '../support/workflows';
import { fileIn, instancesOf, itemsOf, kubectlOf, MINUTES, slipway, specFile } from './support';

jest.setTimeout(20 * MINUTES);

const NAME = 'drained';
const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';

let cloud;
let kubectl;

beforeAll(async () => {
  cloud = await startCloud({ machines: 'process' });
});
afterAll(() => cloud?.stop());

const apply = (size) =>
  slipway(cloud, 'apply', '-f', specFile(cloud, NAME, { workers: [{ name: 'default', min: size, max: size }] }));
const create = (...items) =>
  kubectl('create --validate=false --filename', fileIn(cloud, 'list.json', { apiVersion: 'v1', kind: 'List', items }));
const roll = () => start(cloud, 'POST', `/clusters/${NAME}/roll`, { group: 'default' });
const workers = () => itemsOf(kubectl, 'nodes --selector=!node-role.kubernetes.io/control-plane');
const namesWhere = async (matches) =>
  (await workers())
    .filter(matches)
    .map(({ metadata }) => metadata.name)
    .sort();
const excluded = () => namesWhere(({ metadata }) => EXCLUDED in metadata.labels);
const avoided = () => namesWhere(({ spec }) => spec.taints?.some(({ effect }) => effect === 'PreferNoSchedule'));
const becomes = (read, wanted) => until(async () => expect(await read()).toEqual(wanted) ?? true, 240);
const nodesOf = async (app) =>
  (await itemsOf(kubectl, `pods --selector=app=${app}`))
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map(({ spec }) => spec.nodeName);
const isRunning = async (id) =>
  (await cloud.clients.ec2.describeInstances({ InstanceIds: [id] })).Reservations[0].Instances[0].State.Name ===
  'running';
/** Spares the test the load balancers' two minutes. */
const skipTheWait = (node) =>
  kubectl(`annotate --overwrite node/${node} slipway.io/excluded-since=2020-01-01T00:00:00Z`);

function deployment(app, spec) {
  const template = { metadata: { labels: { app } }, spec: { ...spec, containers: [{ name: 'a', image: 'a' }] } };
  const selector = { matchLabels: { app } };
  return { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: app }, spec: { selector, template } };
}

test('a roll and a scale-in wait for what holds a worker, and leave no mark on one that stays', async () => {
  await apply(2);
  kubectl = await kubectlOf(cloud, NAME);
  const [first, second] = await instancesOf(cloud, NAME, 'default');
  const onFirst = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [first] }] };
  await create(
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'shop' },
      spec: { type: 'LoadBalancer', ports: [{ port: 443 }] },
    },
    deployment('shop', {
      affinity: {
        nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference: onFirst }] },
      },
    }),
    deployment('tolerant', {
      nodeSelector: { 'kubernetes.io/hostname': first },
      tolerations: [{ operator: 'Exists' }],
    }),
    deployment('pinned', { nodeName: first }),
    {
      apiVersion: 'storage.k8s.io/v1',
      kind: 'VolumeAttachment',
      metadata: { name: 'orders', finalizers: ['example.com/attached'] },
      spec: { attacher: 'ebs.csi.aws.com', nodeName: first, source: { persistentVolumeName: 'orders' } },
    },
  );
  for (const app of ['shop', 'tolerant', 'pinned']) await becomes(() => nodesOf(app), [first]);

  await step('the first to go leaves the load balancers, and its pod goes to the new machine', async () => {
    await roll();
    await becomes(excluded, [first]);
    expect(await avoided()).toEqual([first, second]);
    const fresh = (await instancesOf(cloud, NAME, 'default')).filter((id) => id !== second);
    await becomes(() => nodesOf('shop'), fresh);
  });

  await step('a cancel takes the label and the taints off', async () => {
    await http(cloud, 'POST', `/clusters/${NAME}/cancel`);
    await becomes(async () => [await excluded(), await avoided()], [[], []]);
    expect(await isRunning(first)).toBe(true);
  });

  await step('the resumed roll waits for the volume, and not for the pods that come back', async () => {
    const operation = await roll();
    await becomes(excluded, [first]);
    await skipTheWait(first);
    // The agent polls every five seconds at most, so it has seen by then that only the volume is left.
    await new Promise((resolve) => setTimeout(resolve, 15_000));
    expect([await isRunning(first), (await operationNow(cloud, operation)).status]).toEqual([true, 'running']);
    await kubectl('patch volumeattachment/orders --type=merge --patch={"metadata":{"finalizers":null}}');
    await kubectl('delete volumeattachment/orders --ignore-not-found');

    await until(async () => (await excluded()).includes(second), 240);
    expect(await isRunning(second)).toBe(true);
    await skipTheWait(second);
    const { status, notes } = await ended(cloud, operation);
    expect(status).toBe('succeeded');
    expect(notes).toContainEqual(expect.stringMatching(`came back to ${first}.*default/pinned-.*default/tolerant-`));
    expect([await excluded(), await avoided()]).toEqual([[], []]);
  });

  await step('a machine above a lower maximum waits in its hook for the load balancers', async () => {
    const applying = apply(1);
    const leaving = await until(async () => (await excluded())[0], 240);
    expect(await isRunning(leaving)).toBe(true);
    await skipTheWait(leaving);
    await applying;
    await becomes(() => isRunning(leaving), false);
  });
});
