// What an operation that was cancelled, or failed, has left for a later one. Pure.
import type { ClusterRecord, ValidationFailure } from '../store/table/records';

/** Nothing while an operation is at work on it. */
export function pendingOf({ name, phase, doomed, changedBy }: ClusterRecord): ValidationFailure[] {
  if (phase !== 'failed') return [];
  const kind = doomed ? 'delete' : (changedBy?.kind ?? 'last operation');
  const next = doomed ? `slipway delete ${name} --yes` : 'slipway apply';
  return [{ kind: 'Pending', name: kind, message: `the ${kind} has not finished; \`${next}\` goes on with it` }];
}
