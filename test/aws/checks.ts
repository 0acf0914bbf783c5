// Every check, in its order. The manual's assumptions name them.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeStack, outputOf } from '../../lib/deploy/find';
import { leftoversOf, unseenIn } from './audit';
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
  /** What the create's plan and operation said, and went on. */
  const remarks = new Set<string>();
  const learnt: workloads.Learnt = { made: [] };
  const file = join(folder, 'cluster.json');
  const operations = dayTwo(machines !== 'modelled');
  const running = (name: string, run: Check['run'], ...after: string[]) => ({ name, run, after: ['create', ...after] });
  const trying = (workload: (learnt: workloads.Learnt) => workloads.Workload) => () =>
    workloads.tryWorkload(workload(learnt), machines);

  async function deploy() {
    await slipway('deploy', '--yes');
    bucket = outputOf(await describeStack(stack, region), 'bucket');
  }

  async function create() {
    const types = instanceType && { controlPlane: { instanceType }, workers: [{ instanceTypes: [instanceType] }] };
    writeFileSync(file, JSON.stringify({ metadata: { name: NAME }, spec: { ...SPEC, ...types } }));
    for (const remark of (await slipway('plan', '-f', file)).unchecked) remarks.add(remark);
    const operation = await slipway('create', '-f', file, '--no-wait');
    clusterId = operation.clusterId;
    void durations.watch(clusterId);
    for (const remark of (await slipway('operations', NAME, operation.id, '--follow')).notes) remarks.add(remark);
    await slipway('validate', NAME);
    return [...remarks].join('; ');
  }

  /** Preflight goes on without a call that is denied, so a create can succeed with too few rights. */
  async function permissions() {
    const denied = [...remarks].filter((remark) => remark.includes('may not call'));
    assert.ok(denied.length === 0, denied.join('; '));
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
    const said = unchecked.join('; ');
    if (/Could not (work out|list)/.test(said))
      throw new Verdict('not run', `The plan has not compared it all: ${said}`);
    return said;
  }

  /** An audit that cannot see a running cluster would find nothing left of a deleted one either. */
  async function auditSees() {
    const unseen = unseenIn(await leftoversOf(clusterId, bucket), learnt.made);
    assert.ok(unseen.length === 0, `The audit does not see ${unseen.join(', ')}.`);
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

  async function undeploy() {
    const { kept } = await slipway('undeploy', '--yes');
    const deletion = `aws kms schedule-key-deletion --region ${region} --key-id ${kept.keyArn}`;
    return `The table ${kept.table}, the bucket ${kept.bucket} and a KMS key stay. AWS charges for the key until you run \`${deletion}\`.`;
  }

  return [
    { name: 'quotas', run: checkQuotas },
    { name: 'deploy', after: ['quotas'], run: deploy },
    { name: 'create', after: ['deploy'], run: create },
    running('permissions', permissions),
    running('timings', timings),
    running('pod-dns', trying(workloads.dns)),
    running('load-balancer', trying(workloads.loadBalancer)),
    running('volume', trying(workloads.newVolume)),
    running('pod-role', trying(workloads.role)),
    running('backup', operations.backup),
    running('roll', operations.roll),
    running('point-in-time', operations.pointInTime),
    running('rotation', operations.rotation),
    running('pod-role-after-rotation', trying(workloads.roleWithNewKey), 'rotation'),
    running('stop-and-start', operations.stopAndStart),
    running('pod-dns-after-start', trying(workloads.dns), 'stop-and-start'),
    running('volume-after-start', trying(workloads.keptVolume), 'stop-and-start'),
    running('no-drift', noDrift),
    running('audit-sees', auditSees),
    { name: 'delete', after: ['deploy'], run: remove },
    { name: 'audit', after: ['deploy'], run: audit },
    // While anything is left the stack stays, to deal with it.
    { name: 'undeploy', after: ['delete', 'audit'], run: undeploy },
  ];
}
