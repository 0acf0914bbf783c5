// A stop, a start and the checks before an upgrade, on real etcd and real API servers.
import { keys } from '../../lib/protocol/layout';
import { startCloud } from '../support/cloud';
import { step } from '../support/story';
import { accountOf, expectAccount, until } from '../support/workflows';
import {
  exits,
  fileIn,
  instancesOf,
  itemsOf,
  kubeconfigOf,
  kubectlWith,
  MINUTES,
  namesOf,
  slipway,
  specFile,
  valid,
} from './support';
import { writeThroughout } from './writer';

jest.setTimeout(40 * MINUTES);

const NAME = 'night';
const GROUPS = ['control-plane-1', 'control-plane-2', 'control-plane-3', 'default'];
const SPEC = {
  kubernetesVersion: '1.33',
  network: { cni: 'none' },
  api: { extraArgs: { 'runtime-config': 'admissionregistration.k8s.io/v1beta1=true' } },
  controlPlane: { count: 3 },
  workers: [{ name: 'default', min: 1, max: 1 }],
};

const webhook = (name, more) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingWebhookConfiguration',
  metadata: { name },
  webhooks: [
    {
      name: `${name}.example.com`,
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      clientConfig: { service: { namespace: 'policy', name } },
      rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] }],
      ...more,
    },
  ],
});
const onlyIn = (operator, name) => ({
  matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator, values: [name] }],
});

let cloud;
beforeAll(async () => {
  cloud = await startCloud({ machines: 'process' });
});
afterAll(() => cloud?.stop());

test('three members sleep and wake with every write, and an upgrade waits for what it would remove', async () => {
  const before = await accountOf(cloud);
  const { clusterId } = await slipway(cloud, 'create', '-f', specFile(cloud, NAME, SPEC));
  const kubectl = kubectlWith(cloud, (await kubeconfigOf(cloud, NAME, undefined, '--static')).stdout);
  const add = (object) => kubectl('apply -f', fileIn(cloud, 'object.json', object));
  const join = { Bucket: cloud.stack.bucket, Key: keys.join(clusterId) };
  const joinInfo = async () => JSON.parse(await (await cloud.clients.s3.getObject(join)).Body.transformToString());

  await step('a webhook that would block the start refuses the stop, and harmless ones do not', async () => {
    await add(webhook('strict', { namespaceSelector: onlyIn('In', 'kube-system') }));
    await kubectl('create namespace policy');
    await add(webhook('own', { namespaceSelector: onlyIn('NotIn', 'kube-system') }));
    await add(webhook('elsewhere', { namespaceSelector: onlyIn('In', 'web') }));
    await add(webhook('chosen', { objectSelector: { matchLabels: { inject: 'true' } } }));
    await add(webhook('lenient', { failurePolicy: 'Ignore', timeoutSeconds: 1 }));
    const { error } = await exits(1, cloud, 'stop', NAME, '--yes');
    expect(error.message).toMatch(
      /: own.example.com of own fails closed on pods in policy; strict.example.com of strict fails closed on pods in kube-system\.$/,
    );
    expect((await slipway(cloud, 'get', NAME)).phase).toBe('ready');
    await kubectl('delete validatingwebhookconfiguration own strict');
  });

  await step('a client writes through the stop and the start, while the join token expires', async () => {
    const { token } = await joinInfo();
    const found = await writeThroughout(cloud, NAME, 'night', async () => {
      const { notes } = await slipway(cloud, 'stop', NAME, '--yes');
      expect(notes).toEqual([expect.stringContaining('The last backup is')]);
      expect(await instancesOf(cloud, NAME, ...GROUPS)).toEqual([]);
      const expired = { ...(await joinInfo()), expiresAt: '2020-01-01T00:00:00.000Z' };
      await cloud.clients.s3.putObject({ ...join, Body: JSON.stringify(expired) });
      await slipway(cloud, 'start', NAME);
    });
    console.table({ 'stop and start': found });
    expect(found).toMatchObject({ lost: 0 });
    expect(found.acknowledged).toBeGreaterThan(0);
    expect((await joinInfo()).token).not.toBe(token);
    // With the kubeconfig from before the stop.
    expect(await namesOf(kubectl, 'nodes')).toEqual(await instancesOf(cloud, NAME, ...GROUPS));
    await valid(cloud, NAME);
  });

  await step('it wakes from a stop that was cut short among the members', async () => {
    const found = await writeThroughout(cloud, NAME, 'half', async () => {
      const denial = {
        service: 'autoscaling',
        action: 'UpdateAutoScalingGroup',
        state: 'End members',
        error: 'AccessDenied',
      };
      await cloud.faults([{ ...denial, skip: 2, times: 1 }]);
      await exits(1, cloud, 'stop', NAME, '--yes');
      await until(async () => (await instancesOf(cloud, NAME, ...GROUPS)).length === 1);
      expect((await slipway(cloud, 'get', NAME)).pending).toMatchObject([{ name: 'stop' }]);
      await slipway(cloud, 'start', NAME);
    });
    console.table({ 'half a stop': found });
    expect(found).toMatchObject({ lost: 0 });
  });

  await step('a removed API that is in use refuses the upgrade, and a budget is listed', async () => {
    const [worker] = await instancesOf(cloud, NAME, 'default');
    const metadata = { name: 'only', labels: { app: 'only' } };
    await add({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata,
      spec: { nodeName: worker, containers: [{ name: 'a', image: 'a' }] },
    });
    await kubectl('create poddisruptionbudget only --selector=app=only --min-available=1');
    await until(async () => (await itemsOf(kubectl, 'poddisruptionbudgets'))[0].status.expectedPods === 1);
    await kubectl('get --raw=/apis/admissionregistration.k8s.io/v1beta1/validatingadmissionpolicies');

    const file = specFile(cloud, NAME, { ...SPEC, kubernetesVersion: '1.34' });
    const name = 'admissionregistration.k8s.io/v1beta1 validatingadmissionpolicies';
    expect((await exits(1, cloud, 'apply', '-f', file)).error).toMatchObject({
      code: 'PreflightFailed',
      message: expect.stringContaining(name),
    });
    const plan = await exits(2, cloud, 'plan', '-f', file);
    expect(plan.upgradeChecks).toMatchObject([
      { kind: 'api', name },
      { kind: 'budget', name: 'default/only' },
    ]);
    expect(await slipway(cloud, 'plan', '-f', file, '--force')).toMatchObject({
      problems: [],
      upgradeChecks: plan.upgradeChecks,
    });
    await kubectl('delete poddisruptionbudget only');
  });

  await step('forced, the control plane goes first, and the held worker stays', async () => {
    const workers = await instancesOf(cloud, NAME, 'default');
    const held = {
      ...SPEC,
      api: {},
      kubernetesVersion: '1.34',
      workers: [{ ...SPEC.workers[0], kubernetesVersion: '1.33' }],
    };
    await slipway(cloud, 'apply', '-f', specFile(cloud, NAME, held), '--force');
    expect(await instancesOf(cloud, NAME, 'default')).toEqual(workers);
    await slipway(cloud, 'roll', NAME, '--group', 'default', '--force');
    expect(await slipway(cloud, 'get', NAME)).toMatchObject({ phase: 'ready', runningVersions: ['1.33.4', '1.34.3'] });
  });

  await slipway(cloud, 'delete', NAME, '--yes', '--purge');
  await expectAccount(cloud, before);
});
