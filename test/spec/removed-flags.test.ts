import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { flagSetsOf, REMOVED_GATES, removedAmong } from '../../lib/spec/removed-flags';
import { clusterSchema } from '../../lib/spec/schema';
import { ensureKubernetes, KUBERNETES_VERSIONS } from '../../local-cloud/tools';

test('the real scheduler of 1.33 knows each gate that is listed for 1.34, and that of 1.34 does not', async () => {
  for (const version of KUBERNETES_VERSIONS) {
    const program = join(await ensureKubernetes(version), 'kube-scheduler');
    // It ends at the file that is not there, at the latest.
    const isRefused = (gate) =>
      spawnSync(program, [`--feature-gates=${gate}=true`, '--config=/nonexistent', '--secure-port=0'], {
        env: {},
        encoding: 'utf8',
      }).stderr.includes('unrecognized feature gate');
    expect(REMOVED_GATES['1.34'].filter(isRefused)).toEqual(version.startsWith('1.34') ? REMOVED_GATES['1.34'] : []);
  }
});

test('only what goes between the two versions is named', () => {
  const extraArgs = {
    'feature-gates': 'HonorPVReclaimPolicy=true, Other=false',
    'pod-infra-container-image': 'a',
    v: '2',
  };
  const { spec } = clusterSchema.parse({ metadata: { name: 'a' }, spec: { workers: [{ kubelet: { extraArgs } }] } });
  const [set] = flagSetsOf(spec);
  expect(removedAmong(set, '1.33', '1.34')).toEqual([]);
  expect(removedAmong(set, '1.34', '1.35')).toEqual([{ flag: 'pod-infra-container-image' }]);
  expect(removedAmong(set, '1.35', '1.36')).toEqual([{ flag: 'feature-gates', gate: 'HonorPVReclaimPolicy' }]);
});
