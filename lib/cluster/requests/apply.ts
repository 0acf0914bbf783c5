// Requests that bring a spec.
import { Refusal } from '../../failure';
import { newClusterId } from '../../spec/names';
import type { Cluster } from '../../spec/schema';
import { minorOf } from '../../spec/versions';
import { stackSettings } from '../../store/stack-settings';
import {
  type Caller,
  type ClusterRecord,
  type OperationOptions,
  type OperationRecord,
  SCHEMA_VERSION,
} from '../../store/table/records';
import { checkCompatible } from '../backups/check';
import { findBackup } from '../backups/find';
import { acceptSpec } from '../operations/accept';
import { beginOperation, type Intent, type Requester } from '../operations/start';
import { clearLease, exists, refuseIfDoomed } from './lease';

async function creation(
  cluster: Cluster,
  caller: Caller,
  options: OperationOptions,
  last?: ClusterRecord,
): Promise<Intent> {
  const { name } = cluster.metadata;
  const backup = options.backup ? await findBackup(options.backup) : undefined;
  const kubernetesVersion = cluster.spec.kubernetesVersion ?? (backup && minorOf(backup.manifest.kubernetesVersion));
  const spec = acceptSpec({ ...cluster, spec: { ...cluster.spec, kubernetesVersion } }, stackSettings());
  if (backup) checkCompatible(spec, backup);
  const record: ClusterRecord = {
    schemaVersion: SCHEMA_VERSION,
    name,
    id: newClusterId(name),
    phase: 'creating',
    spec,
    state: {},
    generation: 1,
    seedBackup: options.backup,
    createdAt: new Date().toISOString(),
    createdBy: caller,
    leaseNumber: last?.leaseNumber ?? 0,
  };
  return { kind: 'create', options, cluster: record };
}

export function createCluster(
  cluster: Cluster,
  requester: Requester,
  options: Pick<OperationOptions, 'backup'> = {},
): Promise<OperationRecord> {
  const { name } = cluster.metadata;
  return beginOperation(name, ['create', cluster, options], requester, async (last) => {
    if (!exists(last)) return creation(cluster, requester.caller, options, last);
    const hint = 'Choose another name, or use `slipway apply` to resume or update it.';
    throw new Refusal(409, 'NameTaken', `A cluster named ${name} exists already (it is ${last.phase}).`, hint);
  });
}

/** Creates, resumes or updates. */
export function updateCluster(
  cluster: Cluster,
  requester: Requester,
  options: Pick<OperationOptions, 'force' | 'updateImage'> = {},
): Promise<OperationRecord> {
  return beginOperation(cluster.metadata.name, ['apply', cluster, options], requester, async (last) => {
    if (!exists(last)) return creation(cluster, requester.caller, options, last);
    if (last.leaseHolder) return clearLease(last, 'update');
    refuseIfDoomed(last);
    const spec = acceptSpec(cluster, stackSettings(), last);
    const [kind, phase] = last.readyAt ? (['update', 'updating'] as const) : (['create', 'creating'] as const);
    return { kind, options, cluster: last, spec, changes: { phase } };
  });
}
