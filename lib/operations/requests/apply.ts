// Requests that bring a spec.
import { Refusal } from '../../failure';
import { acceptSpec } from '../../inspect/accept';
import { checkCompatible } from '../../inspect/backups/check';
import { findBackup } from '../../inspect/backups/find';
import { requireMatch } from '../../inspect/record/etag';
import { chooseTtl, onlyLiftsSafeguards } from '../../inspect/record/safeguards';
import { withoutLaterDefaults } from '../../spec/later-fields';
import { newClusterId } from '../../spec/names';
import type { Cluster } from '../../spec/schema';
import { minorOf } from '../../spec/versions';
import { stackSettings } from '../../stack-settings';
import {
  type Caller,
  type ClusterRecord,
  type OperationOptions,
  type OperationRecord,
  SCHEMA_VERSION,
} from '../../store/table/records';
import { beginOperation, type Intent, type Requester } from '../lifecycle/start';
import { clearLease, exists, refuseIfDoomed } from './lease';

/** What a request may say beside its spec. */
interface ApplyOptions extends Pick<OperationOptions, 'backup' | 'force' | 'updateImage'> {
  /** A duration, or `none`. It outranks the spec's. */
  ttl?: string;
  /** The If-Match header. */
  ifMatch?: string;
}

function operationOptions({ spec }: Cluster, asked: ApplyOptions, existing?: ClusterRecord): OperationOptions {
  const { backup, force, updateImage, ttl } = asked;
  return { backup, force, updateImage, ttlFromRequest: chooseTtl(spec, existing, ttl).fromRequest };
}

/** What an Idempotency-Key stands for. Stored keys were hashed from a spec with the first release's defaults, in this order. */
function asFirstHashed(cluster: Cluster): object {
  const { deletionProtection, ttl = null, ...rest } = cluster.spec.lifecycle;
  return {
    ...cluster,
    spec: withoutLaterDefaults({ ...cluster.spec, lifecycle: { deletionProtection, ttl, ...rest } }),
  };
}

async function creation(cluster: Cluster, caller: Caller, asked: ApplyOptions, last?: ClusterRecord): Promise<Intent> {
  const { name } = cluster.metadata;
  const options = operationOptions(cluster, asked);
  const backup = options.backup ? await findBackup(options.backup) : undefined;
  const kubernetesVersion = cluster.spec.kubernetesVersion ?? (backup && minorOf(backup.manifest.kubernetesVersion));
  const spec = acceptSpec(
    { ...cluster, spec: { ...cluster.spec, kubernetesVersion } },
    stackSettings(),
    undefined,
    asked.ttl,
  );
  if (backup) checkCompatible(spec, backup);
  const record: ClusterRecord = {
    schemaVersion: SCHEMA_VERSION,
    name,
    id: newClusterId(name),
    phase: 'creating',
    spec,
    state: {},
    lifecycle: {},
    generation: 1,
    ttlFromRequest: options.ttlFromRequest,
    seedBackup: options.backup,
    createdAt: new Date().toISOString(),
    createdBy: caller,
    leaseNumber: last?.leaseNumber ?? 0,
  };
  return { kind: 'create', options, cluster: record, isNew: true };
}

export function createCluster(
  cluster: Cluster,
  requester: Requester,
  options: Pick<ApplyOptions, 'backup' | 'ttl' | 'ifMatch'> = {},
): Promise<OperationRecord> {
  const { name } = cluster.metadata;
  return beginOperation(name, ['create', asFirstHashed(cluster), options], requester, async (last) => {
    requireMatch(name, exists(last) ? last : undefined, options.ifMatch);
    if (!exists(last)) return creation(cluster, requester.caller, options, last);
    const hint = 'Choose another name, or use `slipway apply` to resume or update it.';
    throw new Refusal(409, 'NameTaken', `A cluster named ${name} exists already (it is ${last.phase}).`, hint);
  });
}

/** Creates, resumes or updates. */
export function updateCluster(
  cluster: Cluster,
  requester: Requester,
  options: Omit<ApplyOptions, 'backup'> = {},
): Promise<OperationRecord> {
  const { name } = cluster.metadata;
  return beginOperation(name, ['apply', asFirstHashed(cluster), options], requester, async (last) => {
    requireMatch(name, exists(last) ? last : undefined, options.ifMatch);
    if (!exists(last)) return creation(cluster, requester.caller, options, last);
    if (last.leaseHolder) return clearLease(last, 'update');
    refuseIfDoomed(last);
    const spec = acceptSpec(cluster, stackSettings(), last, options.ttl);
    const resumes = !last.readyAt && !onlyLiftsSafeguards(last, spec);
    return {
      kind: resumes ? 'create' : 'update',
      options: operationOptions(cluster, options, last),
      cluster: last,
      spec,
    };
  });
}
