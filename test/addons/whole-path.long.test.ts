// Add-ons, access and pod identity from the CLI to kubectl, through the workflows and the agent on process machines.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { manifestOf } from '../../lib/addons/objects';
import { runProgram } from '../../lib/agent/base/program';
import { ensureKubernetes } from '../../local-cloud/tools';
import { runCli, startCloud } from '../support/cloud';
import { SMALL, specOf } from '../support/workflows';

const VIEWER = 'arn:aws:iam::123456789012:user/viewer';
const POLICY = 'arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess';

let cloud;

beforeAll(async () => {
  cloud = await startCloud({ machines: 'process' });
}, 600_000);
afterAll(() => cloud?.stop());

function file(name, text) {
  writeFileSync(join(cloud.home, name), text);
  return join(cloud.home, name);
}

function apply(objects, spec = {}) {
  file('mine.yaml', manifestOf(objects));
  const addons = [{ name: 'mine', manifest: './mine.yaml' }, { name: 'gateway' }];
  const cluster = specOf('demo', { ...SMALL, addons, ...spec });
  return cloud.cli('apply', '-f', file('cluster.json', JSON.stringify(cluster)), '--json');
}

const kubeconfigOf = (caller) =>
  runCli(['kubeconfig', 'demo', '--static'], { ...cloud.env, ...(caller && { SLIPWAY_LOCAL_CALLER: caller }) });

async function kubectlOf(caller?) {
  const kubeconfig = file(caller ? 'caller.conf' : 'creator.conf', (await kubeconfigOf(caller)).stdout);
  const kubectl = join(await ensureKubernetes(), 'kubectl');
  const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${join(cloud.home, 'cache')}`];
  return (line) => runProgram(kubectl, [...flags, ...line.split(' ')]);
}

test('what a spec adds works, and what it then drops is gone after the next apply', async () => {
  const map = (name, rest = {}) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, ...rest });
  const created = await apply([map('stays'), map('leaves')], {
    access: [{ principal: VIEWER, role: 'view' }],
    iam: { serviceAccounts: [{ namespace: 'web', name: 'app', policyArns: [POLICY] }] },
  });
  expect(created).toMatchObject({ status: 0 });

  const [creator, viewer] = await Promise.all([kubectlOf(), kubectlOf(VIEWER)]);
  expect(await viewer('get configmaps stays leaves --output=name')).toBe('configmap/stays\nconfigmap/leaves\n');
  await expect(viewer('delete configmap stays')).rejects.toThrow(/forbidden/);
  expect(await kubeconfigOf('arn:aws:iam::123456789012:user/stranger')).toMatchObject({ status: 2, stdout: '' });
  expect(await creator('get gatewayclasses,storageclasses --output=name')).toMatch(/envoy\n.*gp3/);
  const overrides = '--overrides={"spec":{"serviceAccountName":"app"}}';
  const pod = JSON.parse(await creator(`run p --image=a --namespace=web ${overrides} --dry-run=server --output=json`));
  expect(pod.spec.containers[0].env).toContainEqual({ name: 'AWS_ROLE_ARN', value: expect.stringMatching(/:role\//) });

  // The add-on's mistake fails the operation, but only after the viewer has lost access.
  const broken = await apply([map('stays', { dtaa: {} })]);
  expect(broken.json().error.message).toMatch(/mine: document 1.*ConfigMap stays.*dtaa/);
  await expect(viewer('get configmaps')).rejects.toThrow(/forbidden/);

  expect(await apply([map('stays')])).toMatchObject({ status: 0 });
  expect(await creator('get configmaps stays leaves --ignore-not-found --output=name')).toBe('configmap/stays\n');
}, 1_200_000);
