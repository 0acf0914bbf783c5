// Requests that bring a spec.

import { Refusal } from '../../failure';
import { acceptSpec } from '../../inspect/accept';
import { findBackup } from '../../inspect/backups/find';
import type { Moment } from '../../inspect/backups/moment';
import { checkMomentCompatible, findMoment, minorAt } from '../../inspect/backups/moment';
import { placeOfBackup } from '../../inspect/backups/place';
import { requireMatch } from '../../inspect/record/etag';
import { chooseTtl } from '../../inspect/record/safeguards';
import { refuseIfAsleep } from '../../inspect/record/sleep';
import { needsOnlyStoring } from '../../inspect/record/store-only';
import { withoutLaterDefaults } from '../../spec/later-fields';
import { newClusterId } from '../../spec/names';
import type { Cluster } from '../../spec/schema';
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
interface ApplyOptions extends Pick<OperationOptions, 'backup' | 'at' | 'force' | 'updateImage'> {
  /** A duration, or `none`. It outranks the spec's. */
  ttl?: string;
  /** The If-Match header. */
  ifMatch?: string;
}

const WHILE_STOPPED =
  'Until then, an apply may only change labels, `schedule`, `maintenance` or `autoRepair`, lift deletion protection or put off the expiry.';

function operationOptions(
  { spec, metadata: { labels } }: Cluster,
  asked: ApplyOptions,
  existing?: ClusterRecord,
): OperationOptions {
  const { backup, at, force, updateImage, ttl } = asked;
  return { backup, at, force, updateImage, labels, ttlFromRequest: chooseTtl(spec, existing, ttl).fromRequest };
}

/** What an Idempotency-Key stands for. Stored keys were hashed from a spec with the first release's defaults, in this order. */
function asFirstHashed(cluster: Cluster): object {
  const { deletionProtection, ttl = null, ...rest } = cluster.spec.lifecycle;
  return {
    ...cluster,
    spec: withoutLaterDefaults({ ...cluster.spec, lifecycle: { deletionProtection, ttl, ...rest } }),
  };
}

/** What a create starts from, if not from nothing. */
async function sourceOf({ backup, at }: OperationOptions): Promise<Moment | undefined> {
  if (at && !backup) {
    const hint = 'Give `--from-backup` with any backup of that cluster: see `slipway backups NAME`.';
    throw new Refusal(400, 'NoBackupNamed', 'A time alone does not say which cluster to start from.', hint);
  }
  if (!backup) return undefined;
  if (at) return findMoment(await placeOfBackup(backup), at);
  const base = await findBackup(backup);
  return { at: base.manifest.takenAt, base, pieces: [] };
}

async function creation(cluster: Cluster, caller: Caller, asked: ApplyOptions, last?: ClusterRecord): Promise<Intent> {
  const { name } = cluster.metadata;
  const options = operationOptions(cluster, asked);
  const source = await sourceOf(options);
  const kubernetesVersion = cluster.spec.kubernetesVersion ?? (source && minorAt(source));
  const spec = acceptSpec(
    { ...cluster, spec: { ...cluster.spec, kubernetesVersion } },
    stackSettings(),
    undefined,
    asked.ttl,
  );
  if (source) checkMomentCompatible(spec, source);
  const record: ClusterRecord = {
    schemaVersion: SCHEMA_VERSION,
    name,
    id: newClusterId(name),
    phase: 'creating',
    labels: options.labels,
    spec,
    state: {},
    lifecycle: {},
    generation: 1,
    ttlFromRequest: options.ttlFromRequest,
    seedBackup: options.backup,
    seedAt: options.at,
    createdAt: new Date().toISOString(),
    createdBy: caller,
    leaseNumber: last?.leaseNumber ?? 0,
  };
  return { kind: 'create', options, cluster: record, isNew: true };
}

export function createCluster(
  cluster: Cluster,
  requester: Requester,
  options: Pick<ApplyOptions, 'backup' | 'at' | 'ttl' | 'ifMatch'> = {},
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
  options: Omit<ApplyOptions, 'backup' | 'at'> = {},
): Promise<OperationRecord> {
  const { name } = cluster.metadata;
  return beginOperation(name, ['apply', asFirstHashed(cluster), options], requester, async (last) => {
    requireMatch(name, exists(last) ? last : undefined, options.ifMatch);
    if (!exists(last)) return creation(cluster, requester.caller, options, last);
    if (last.leaseHolder) return clearLease(last, 'update');
    refuseIfDoomed(last);
    const spec = acceptSpec(cluster, stackSettings(), last, options.ttl);
    const onlyStores = needsOnlyStoring(last, { spec, labels: cluster.metadata.labels });
    if (!onlyStores || options.updateImage) refuseIfAsleep(last, WHILE_STOPPED);
    const resumes = !last.readyAt && !onlyStores;
    return {
      kind: resumes ? 'create' : 'update',
      options: operationOptions(cluster, options, last),
      cluster: last,
      spec,
    };
  });
}
