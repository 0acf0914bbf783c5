// Changes that are refused for what the cluster runs, and where, rather than for its earlier spec.
import { problemsOf } from '../../lib/inspect/accept';
import { recordOf, testStack } from '../support/resources';

const stack = { ...testStack, kubernetesVersions: undefined };
const problems = (record, spec) => problemsOf(recordOf(spec).spec, stack, record);

test('an upgrade may not leave a node more than three minor versions behind', () => {
  const running = (oldest) =>
    recordOf(
      { kubernetesVersion: '1.36' },
      {
        resolved: { kubernetesVersion: '1.36.1' },
        lifecycle: { kubernetes: { version: '1.36.1' } },
        runningVersions: [oldest, '1.36.1'],
      },
    );
  expect(problems(running('1.33.4'), { kubernetesVersion: '1.37' })).toEqual([
    { path: 'spec.kubernetesVersion', message: expect.stringMatching(/still run 1.33.4.*Apply 1.36.1 first/) },
  ]);
  expect(problems(running('1.33.4'), { kubernetesVersion: '1.36' })).toEqual([]);
  expect(problems(running('1.34.3'), { kubernetesVersion: '1.37' })).toEqual([]);
});

test("the control plane's zones and subnets, when first named, must include where its members are", () => {
  const subnets = ['a', 'b'].map((name) => ({ name, zone: `us-east-1${name}`, type: 'private' }));
  const network = { subnets: [...subnets, { name: 'edge', zone: 'us-east-1a', type: 'public' }] };
  const record = recordOf(
    { network },
    {
      resolved: { kubernetesVersion: '1.34.3', subnets, memberSubnets: { 'control-plane-1': 'a' } },
      state: { 'network-interface/control-plane-1': { id: 'eni-1' } },
    },
  );
  const placed = (controlPlane) => problems(record, { network, controlPlane });
  expect(placed({ subnets: ['b'] })).toEqual([
    { path: 'spec.controlPlane.subnets', message: expect.stringMatching(/must include a: .*control-plane-1/) },
  ]);
  expect(placed({ zones: ['us-east-1b'] })).toEqual([
    { path: 'spec.controlPlane.zones', message: expect.stringContaining('must include us-east-1a') },
  ]);
  expect(placed({ zones: ['us-east-1a'], subnets: ['a'] })).toEqual([]);
});
