// What an apply would do even if the spec, AWS and the machines needed no change.
import type { ClusterRecord } from '../../store/table/records';
import { pendingOf } from '../pending';
import type { Findings } from '../preflight/types';
import { validateCluster } from '../validation';
import { upgradeFailures } from '../validation/pending';
import { few } from '../workflow/causes';

/** The failures of validation that an apply's last stages mend. */
const MENDED: Record<string, string> = { StrandedNode: 'removes that node', Backup: 'takes one' };

export async function unfinishedWork(record: ClusterRecord, findings: Findings): Promise<string[]> {
  const { leaseHolder, phase } = record;
  if (leaseHolder)
    return [`operation ${leaseHolder} is running, so this plan may not hold; plan again once it has ended`];
  const left = [...pendingOf(record), ...upgradeFailures(record)].map(({ message }) => message);
  // Which they are shows only once the restored API serves.
  if (record.state.kubernetes?.restoredAt)
    left.push('finishing the restore also replaces the workers that joined after its backup');
  if (phase === 'failed') return left;

  const { failures } = await validateCluster(record, { drift: false });
  const others = failures.filter(({ kind }) => kind !== 'Pending' && !MENDED[kind]).map(({ message }) => message);
  if (others.length > 0) findings.notes.push(`The cluster is not valid now: ${few(others)}.`);
  return [
    ...left,
    ...failures.flatMap(({ kind, message }) => (MENDED[kind] ? [`${message}; an apply ${MENDED[kind]}`] : [])),
    ...(phase === 'degraded' ? ['the cluster is degraded; an apply mends what it can, and validates it again'] : []),
  ];
}
