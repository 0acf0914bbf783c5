// What the end of an operation means for what is known of its cluster's health.
import type { Cause } from '../../failure';
import type { LastFailure } from '../../health';
import { shortened } from '../../phrases';
import { isDeleting } from '../../store/table/executions';
import type { ClusterRecord, OperationRecord, Phase } from '../../store/table/records';
import { kindOf } from '../kinds';
import { givesWay } from '../kinds/kind';

export type Ending = { status: 'succeeded' } | { status: 'failed' | 'cancelled'; error: Cause };

/** Every list of clusters carries it. The operation has the whole text. */
const LONGEST_TEXT = 1_000;

const mayHaveChanged = (operation: OperationRecord): boolean => operation.committed === true || isDeleting(operation);

function outdates(operation: OperationRecord, { validation }: ClusterRecord, { status }: Ending): boolean {
  if (!validation) return false;
  if (mayHaveChanged(operation)) return status !== 'succeeded' || validation.checkedAt < operation.startedAt;
  if (!kindOf(operation).work.drills || status === 'cancelled') return false;
  // Validation goes by the last drill, so it is outdated by one that ended otherwise.
  return (status === 'failed') !== validation.failures.some(({ kind }) => kind === 'Drill');
}

function lastFailureAfter(
  operation: OperationRecord,
  { lastFailure }: ClusterRecord,
  ending: Ending,
  phase: Phase,
  endedAt: string,
): LastFailure | undefined {
  if (ending.status === 'succeeded') {
    const makesUp = mayHaveChanged(operation) || operation.kind === lastFailure?.kind;
    return makesUp && phase !== 'failed' ? undefined : lastFailure;
  }
  const isHarmless = givesWay(kindOf(operation)) || (!mayHaveChanged(operation) && operation.phaseBefore !== undefined);
  if (ending.status === 'cancelled' && isHarmless) return lastFailure;
  const { code, message, hint } = ending.error;
  const error = { code, message: shortened(message, LONGEST_TEXT), hint: shortened(hint, LONGEST_TEXT) };
  return { operation: operation.id, kind: operation.kind, status: ending.status, endedAt, error };
}

/** The changes to the record, which are written together with the operation's end. */
export function aftermathOf(
  operation: OperationRecord,
  cluster: ClusterRecord,
  ending: Ending,
  phase: Phase,
  endedAt: string,
): Partial<ClusterRecord> {
  const { validation } = cluster;
  return {
    lastFailure: lastFailureAfter(operation, cluster, ending, phase, endedAt),
    ...(validation && outdates(operation, cluster, ending) && { validation: { ...validation, outdated: true } }),
  };
}
