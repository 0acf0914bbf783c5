// Every check, in its order. The manual's assumptions name them.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeStack, outputOf } from '../../lib/deploy/find';
import { leftoversOf } from './audit';
import { NAME, slipway, within } from './cli';
import { dayTwo } from './day-two';
import type { Durations } from './durations';
import { checkQuotas } from './quotas';
import { type Check, Verdict } from './runner';
import * as workloads from './workloads';

export interface Setting {
  /** For the spec. */
  folder: string;
  stack: string;
  region: string;
  /** `aws`, or the local cloud's kind. */
  machines: string;
  instanceType?: string;
  durations: Durations;
}

/** The defaults, but for a role without rights, and an expiry with which the sweep ends it if this script is killed. */
const SPEC = {
  lifecycle: { ttl: '6h' },
  iam: { serviceAccounts: [{ namespace: 'default', name: workloads.ACCOUNT, statements: [] }] },
};

export function checksOf({ folder, stack, region, machines, instanceType, durations }: Setting): Check[] {
  let bucket: string;
  let clusterId: string | undefined;
  const file = join(folder, 'cluster.json');
  const operations = dayTwo(machines !== 'modelled');
  const running = (name: string, run: Check['run'], ...after: string[]) => ({ name, run, after: ['create', ...after] });
  const trying = (workload: () => workloads.Workload) => () => workloads.tryWorkload(workload(), machines);

  async function deploy() {
    await slipway('deploy', '--yes');
    bucket = outputOf(await describeStack(stack, region), 'bucket');
  }

  async function create() {
    const types = instanceType && { controlPlane: { instanceType }, workers: [{ instanceTypes: [instanceType] }] };
    writeFileSync(file, JSON.stringify({ metadata: { name: NAME }, spec: { ...SPEC, ...types } }));
    await slipway('plan', '-f', file);
    const operation = await slipway('create', '-f', file, '--no-wait');
    clusterId = operation.clusterId;
    void durations.watch(clusterId);
    await slipway('operations', NAME, operation.id, '--follow');
    await slipway('validate', NAME);
  }

  async function timings() {
    await Promise.all([durations.look(clusterId), durations.readBoots(bucket, clusterId)]);
    return durations.judgeRegistration();
  }

  /** A wrong guess at how AWS words a thing shows as a difference from the spec. */
  async function noDrift() {
    const { invalid, strays, problems } = await slipway('sweep');
    assert.deepEqual({ invalid, strays, problems }, { invalid: [], strays: [], problems: [] });
    const { unchecked } = await slipway('plan', '-f', file, '--detailed-exitcode');
    assert.ok((await leftoversOf(clusterId, bucket)).length > 0, 'The audit does not see a running cluster.');
    return unchecked.join(' ');
  }

  /** A cluster of this name may be another run's. */
  function requireOwnCluster() {
    if (!clusterId) throw new Verdict('not run', `This run made no cluster, and leaves the stack ${stack}.`);
  }

  async function remove() {
    requireOwnCluster();
    await slipway('delete', NAME, '--yes', '--purge');
  }

  async function audit() {
    requireOwnCluster();
    // The listing of tags lags behind deletes.
    await within(2, async () => {
      const left = await leftoversOf(clusterId, bucket);
      assert.ok(left.length === 0, `These were left behind, and may cost money: ${left.join(', ')}`);
    });
    await durations.look(clusterId);
    return 'The audit found nothing left of the cluster.';
  }

  return [
    { name: 'quotas', run: checkQuotas },
    { name: 'deploy', after: ['quotas'], run: deploy },
    { name: 'create', after: ['deploy'], run: create },
    running('timings', timings),
    running('pod-dns', trying(workloads.dns)),
    running('load-balancer', trying(workloads.loadBalancer)),
    running('volume', trying(workloads.newVolume)),
    running('pod-role', trying(workloads.role)),
    running('backup', operations.backup),
    running('roll', operations.roll),
    running('point-in-time', operations.pointInTime),
    running('rotation', operations.rotation),
    running('pod-role-after-rotation', trying(workloads.role), 'rotation'),
    running('stop-and-start', operations.stopAndStart),
    running('pod-dns-after-start', trying(workloads.dns), 'stop-and-start'),
    running('volume-after-start', trying(workloads.keptVolume), 'stop-and-start'),
    running('no-drift', noDrift),
    { name: 'delete', after: ['deploy'], run: remove },
    { name: 'audit', after: ['deploy'], run: audit },
    // While anything is left the stack stays, to deal with it.
    { name: 'undeploy', after: ['delete', 'audit'], run: () => slipway('undeploy', '--yes') },
  ];
}
