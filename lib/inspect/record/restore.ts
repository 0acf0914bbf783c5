import type { ClusterRecord } from '../../store/table/records';

type Generations = Pick<ClusterRecord, 'lifecycle' | 'generation'>;

/** The generation whose API server was last seen to start. */
export function startedGeneration({ lifecycle, generation }: Generations): number {
  return lifecycle.kubernetes?.generation ?? generation;
}

/** A restore has raised the generation, and no member has been seen to start it. */
export function isRestorePending(record: Generations): boolean {
  return startedGeneration(record) !== record.generation;
}

/** A restore has raised the generation without stopping the members first, so they may still serve. */
export function mayBeLowered(record: Generations & Pick<ClusterRecord, 'restoreFrom'>): boolean {
  return isRestorePending(record) && !record.restoreFrom?.final;
}
