// What an apply would do even if the spec, AWS and the machines needed no change.

import { few } from '../../phrases';
import { agentCan } from '../../protocol/agent-features';
import { readContextOf } from '../../resources/shared/blueprint';
import type { ClusterRecord, ValidationFailure } from '../../store/table/records';
import { readStatuses } from '../machines/reports';
import { tryCheck } from '../preflight/findings';
import type { Findings } from '../preflight/types';
import { pendingOf } from '../record/pending';
import { rotationLeft } from '../record/rotation';
import { validateCluster } from '../validation';
import { upgradeFailures } from '../validation/pending';
import { checkStored, STORED } from '../validation/stored';

/** The failures of validation that an apply's last stages mend. */
const MENDED: Record<string, string> = { StrandedNode: 'removes that node', Backup: 'takes one' };
/** Those that leave a cluster degraded after every apply of its spec. */
const UNMENDED = ['Drill', 'Image', 'Key'];

/** Of what is pending, only a roll sees to a newer agent, and to an older one's trust in a new user CA. */
const outlastsApply = ({ kind, name }: ValidationFailure): boolean =>
  UNMENDED.includes(kind) || (kind === 'Pending' && (name === 'agent' || name === 'user-ca'));

/** No machine misses these objects, so the cluster may still be called ready. */
async function lostObjects(record: ClusterRecord, findings: Findings): Promise<string[]> {
  const lost: string[] = [];
  if (!record.readyAt) return lost;
  await tryCheck(findings, STORED, async () => {
    const context = readContextOf(record);
    const { failures } = await checkStored(context, record, await readStatuses(context));
    lost.push(...failures.filter((each) => !outlastsApply(each)).map(({ message }) => message));
  });
  return lost;
}

export async function unfinishedWork(record: ClusterRecord, findings: Findings): Promise<string[]> {
  const { leaseHolder, phase } = record;
  if (leaseHolder)
    return [`operation ${leaseHolder} is running, so this plan may not hold; plan again once it has ended`];
  const left = [...pendingOf(record), ...upgradeFailures(record)].map(({ message }) => message);
  for (const { message } of rotationLeft(record)) findings.notes.push(`An apply does not finish this: ${message}.`);
  if (agentCan(record, 'node-proof') && !record.nodesProve)
    left.push(
      "an apply ends by restarting each API server, which then verifies kubelets and demands proof of nodes' names",
    );
  // Which they are shows only once the restored API serves.
  if (record.lifecycle.kubernetes?.restoredAt)
    left.push(
      'finishing the restore also replaces any worker that joined after its backup and does not register again',
    );
  left.push(...(await lostObjects(record, findings)));
  if (phase === 'failed') return left;

  const { failures } = await validateCluster(record, { drift: false });
  // Images and keys take many calls to check, so their failures are those of the last sweep or operation.
  const last = phase === 'degraded' ? (record.validation?.failures ?? []) : [];
  const staysDegraded = last.length > 0 && [...last, ...failures].every(outlastsApply);
  const others = [
    ...failures,
    ...last.filter(({ kind, name }) => kind === 'Image' || kind === 'Key' || name === 'user-ca'),
  ]
    .filter(({ kind, name }) => (kind !== 'Pending' || name === 'user-ca') && !MENDED[kind])
    .map(({ message }) => message);
  if (others.length > 0) findings.notes.push(`The cluster is not valid now: ${few(others)}.`);
  return [
    ...left,
    ...failures.flatMap(({ kind, message }) => (MENDED[kind] ? [`${message}; an apply ${MENDED[kind]}`] : [])),
    ...(phase === 'degraded' && !staysDegraded
      ? ['the cluster is degraded; an apply mends what it can, and validates it again']
      : []),
  ];
}
