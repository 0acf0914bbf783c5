// What a roll stores with the cluster, so that a stopped one resumes.
import type { ReadContext } from '../../resources/shared/resource';

export const ROLL = 'roll';
/** Machines that a roll has put on standby or cordoned. They take no pods, so they must go whatever the spec says now. */
export const BEGUN = 'roll-begun';

export function storedList({ state }: Pick<ReadContext, 'state'>, key: string, attribute: string): string[] {
  const ids = state[key]?.[attribute];
  return Array.isArray(ids) ? ids : [];
}

export function isMarked(context: Pick<ReadContext, 'state'>, instanceId: string): boolean {
  return storedList(context, ROLL, 'marked').includes(instanceId);
}

export function isBegun(context: Pick<ReadContext, 'state'>, instanceId: string): boolean {
  return storedList(context, BEGUN, 'ids').includes(instanceId);
}

export function isDrained(context: Pick<ReadContext, 'state'>, instanceId: string): boolean {
  return storedList(context, ROLL, 'drained').includes(instanceId);
}
