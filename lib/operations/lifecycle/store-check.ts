// Whoever validates a cluster outside an operation stores the result here, so that every view tells of the newest.
import { isChanging } from '../../inspect/record/health';
import { versionsAmong } from '../../inspect/record/versions';
import { summaryOf } from '../../inspect/validation';
import { updateCheckedCluster } from '../../store/table/checks';
import { getCluster } from '../../store/table/clusters';
import type { ClusterRecord, Validation } from '../../store/table/records';
import { announcePhase } from './announce';

const ATTEMPTS = 3;

interface StoreOptions {
  /** Every resource was looked at. */
  thorough: boolean;
  /** Leaves a result that was stored meanwhile. A sweep does, since it works from listings made before its turn. */
  yields?: boolean;
}

export const findsBackupFault = ({ failures }: Pick<Validation, 'failures'>): boolean =>
  failures.some(({ kind }) => kind === 'Backup');

/** What a validation changes in its cluster's record. */
export function checkedFields(
  { phase, validation: last, runningVersions }: ClusterRecord,
  validation: Validation,
  thorough: boolean,
): Pick<ClusterRecord, 'phase' | 'validation' | 'runningVersions'> {
  const settled = phase === 'ready' || phase === 'degraded';
  // That no member can be heard does not mean that the backups have gone.
  const newestBackupAt = validation.newestBackupAt ?? (findsBackupFault(validation) ? undefined : last?.newestBackupAt);
  return {
    phase: settled ? (validation.valid ? 'ready' : 'degraded') : phase,
    validation: summaryOf({ ...validation, newestBackupAt }, thorough ? validation.checkedAt : last?.driftCheckedAt),
    runningVersions: versionsAmong(validation.nodes) ?? runningVersions,
  };
}

/** False if an operation is changing the cluster, or has begun or ended since the record was read. */
export async function storeCheck(
  read: ClusterRecord,
  validation: Validation,
  { thorough, yields }: StoreOptions,
): Promise<boolean> {
  let record = read;
  for (let attempt = 0; attempt < ATTEMPTS && !isChanging(record); attempt++) {
    const fields = checkedFields(record, validation, thorough);
    const stored = await updateCheckedCluster(record, fields);
    const now = stored ? undefined : await getCluster(read.name);
    // A repeat of a write whose reply was lost fails its own condition.
    if (stored || now?.validation?.checkedAt === validation.checkedAt) {
      await announcePhase(record, record.phase, fields.phase);
      return true;
    }
    if (now?.leaseNumber !== read.leaseNumber || now.leaseHolder !== read.leaseHolder) return false;
    if (yields || (now.validation?.statusAt ?? '') > (validation.statusAt ?? validation.checkedAt)) return true;
    record = now;
  }
  return false;
}
