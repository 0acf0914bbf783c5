// What users can ask for. Each request is refused with a `Refusal`, or starts one operation.
import { Refusal } from '../failure';
import { CONTROL_PLANE, machineGroups } from '../spec/groups';
import { newClusterId } from '../spec/names';
import type { Cluster } from '../spec/schema';
import { minorOf } from '../spec/versions';
import { clusterIdOfBackup, isBackupId } from '../store/bucket/layout';
import { stackSettings } from '../store/stack-settings';
import {
  type Caller,
  type ClusterRecord,
  type OperationKind,
  type OperationOptions,
  type OperationRecord,
  SCHEMA_VERSION,
} from '../store/table/records';
import { checkCompatible } from './backups/check';
import { findBackup } from './backups/find';
import { log } from './log';
import { acceptSpec } from './operations/accept';
import { closeOperation, isDeleting } from './operations/close';
import { currentExecution, stopExecution } from './operations/executions';
import { reconcileLease } from './operations/reconcile';
import { beginOperation, type Intent, type Requester } from './operations/start';
import { requireCluster } from './refusal';

export type { Requester };

const exists = (last?: ClusterRecord): last is ClusterRecord => last !== undefined && last.phase !== 'deleted';

async function cancel(operation: OperationRecord, message: string): Promise<OperationRecord> {
  const error = { code: 'Cancelled', message, hint: 'Run the command again to resume, or delete the cluster.' };
  const closed = await closeOperation(operation, { status: 'cancelled', error });
  // Without its lease the execution can do nothing more, so a stop that fails costs only one more step.
  if (closed.status === 'cancelled') {
    await stopExecution(currentExecution(closed).arn, message).catch((cause) => log.warn('Not stopped', { cause }));
  }
  return closed;
}

/** Frees a lease whose operation has died, or is only a repair that a user's request outranks. Refuses otherwise. */
async function clearLease(cluster: ClusterRecord, kind: OperationKind): Promise<'again'> {
  const running = await reconcileLease(cluster);
  if (running?.kind === 'repair' && kind !== 'repair') await cancel(running, `The repair gave way to a ${kind}.`);
  else if (running) {
    const message = `${cluster.name} is busy with operation ${running.id} (${running.kind}).`;
    throw new Refusal(409, 'OperationRunning', message, `Wait for it, or run \`slipway cancel ${cluster.name}\`.`);
  }
  return 'again';
}

function refuseIfDoomed({ name, doomed }: ClusterRecord): void {
  if (!doomed) return;
  const message = `${name} is partly deleted, and cannot be used again.`;
  throw new Refusal(409, 'PartlyDeleted', message, `Finish with \`slipway delete ${name} --yes\`.`);
}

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

/** `only` is asked about the cluster as it is now, for callers that decided on an earlier reading. */
export function deleteCluster(
  name: string,
  requester: Requester,
  options: Pick<OperationOptions, 'purge'> = {},
  only?: (cluster: ClusterRecord) => boolean,
): Promise<OperationRecord> {
  return beginOperation(name, ['delete', options], requester, async (last) => {
    const cluster = exists(last) ? last : await requireCluster(name);
    if (only && !only(cluster)) throw new Refusal(409, 'Changed', `${name} has changed.`, 'Look at it again.');
    if (cluster.spec.lifecycle.deletionProtection) {
      const hint = 'Apply its spec with `lifecycle.deletionProtection: false`, then delete it.';
      throw new Refusal(409, 'DeletionProtected', `${name} has deletion protection.`, hint);
    }
    if (!cluster.leaseHolder) return { kind: 'delete', options, cluster, changes: { phase: 'deleting', doomed: true } };
    const running = await reconcileLease(cluster);
    const same = running?.kind === 'delete' && Boolean(running.options.purge) === Boolean(options.purge);
    if (running && same && isDeleting(running)) return { running };
    if (running) await cancel(running, `A delete by ${requester.caller.arn} took its place.`);
    return 'again';
  });
}

function checkRoll({ name, spec }: ClusterRecord, { group }: OperationOptions): void {
  const groups = [CONTROL_PLANE, ...machineGroups(spec).map((each) => each.name)];
  if (group === undefined || groups.includes(group)) return;
  throw new Refusal(400, 'NoSuchGroup', `${name} has no group named ${group}.`, `Its groups are ${groups.join(', ')}.`);
}

async function checkBackups(cluster: ClusterRecord, kind: OperationKind, { backup }: OperationOptions): Promise<void> {
  if (backup) {
    const found = await findBackup(backup);
    if (kind === 'restore') checkCompatible(cluster.spec, found);
    // Members can read only their own cluster's folder.
    else if (!isBackupId(backup) || clusterIdOfBackup(backup) !== cluster.id) {
      const message = `A drill takes the id of one of this cluster's own backups, which start with ${cluster.id}.`;
      throw new Refusal(409, 'ForeignBackup', message, 'Try any other with `slipway create --from-backup`.');
    }
  } else if (kind === 'restore') {
    throw new Refusal(400, 'NoBackupNamed', 'A restore needs a backup.', `See \`slipway backups ${cluster.name}\`.`);
  }
  if (kind === 'drill' && !cluster.spec.backup.enabled) {
    throw new Refusal(409, 'BackupsOff', `${cluster.name} has backups off.`, 'Apply `backup.enabled: true` first.');
  }
}

export function startOperation(
  name: string,
  kind: 'roll' | 'restore' | 'drill' | 'repair',
  requester: Requester,
  options: OperationOptions = {},
): Promise<OperationRecord> {
  return beginOperation(name, [kind, options], requester, async (last) => {
    const cluster = exists(last) ? last : await requireCluster(name);
    if (cluster.leaseHolder) return clearLease(cluster, kind);
    refuseIfDoomed(cluster);
    if (!cluster.readyAt) {
      const hint = 'Finish its creation with `slipway apply` first.';
      throw new Refusal(409, 'NeverReady', `${name} has never been ready, so it cannot have a ${kind}.`, hint);
    }
    if (kind === 'roll') checkRoll(cluster, options);
    if (kind === 'restore' || kind === 'drill') await checkBackups(cluster, kind, options);
    return { kind, options, cluster, changes: kind === 'drill' ? {} : { phase: 'updating' } };
  });
}

export async function cancelOperation(name: string, { caller }: Requester): Promise<OperationRecord> {
  const running = await reconcileLease(await requireCluster(name));
  if (running) return cancel(running, `It was cancelled by ${caller.arn}.`);
  throw new Refusal(
    409,
    'NothingRunning',
    `No operation is running on ${name}.`,
    `See \`slipway operations ${name}\`.`,
  );
}
