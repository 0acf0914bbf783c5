import type { ClusterRecord } from '../../store/table/records';

/** The generation whose API server was last seen to start. */
export function startedGeneration({ state, generation }: Pick<ClusterRecord, 'state' | 'generation'>): number {
  return Number(state.kubernetes?.generation ?? generation);
}

/** A restore has raised the generation, and no member has been seen to start it. */
export function isRestorePending(record: Pick<ClusterRecord, 'state' | 'generation'>): boolean {
  return startedGeneration(record) !== record.generation;
}
