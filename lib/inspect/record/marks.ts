import type { ReadContext } from '../../resources/shared/resource';

// What a roll has stored with the cluster, so that a stopped one resumes.

type Marked = Pick<ReadContext, 'lifecycle'>;

export const isMarked = ({ lifecycle }: Marked, id: string): boolean => lifecycle.roll?.marked?.includes(id) ?? false;
export const isBegun = ({ lifecycle }: Marked, id: string): boolean => lifecycle.begun?.ids?.includes(id) ?? false;
export const isDrained = ({ lifecycle }: Marked, id: string): boolean => lifecycle.roll?.drained?.includes(id) ?? false;

/** An auto repair was started for it, and it has not been seen to recover. */
export function isChosenForRepair(
  { cluster, lifecycle }: Pick<ReadContext, 'cluster' | 'lifecycle'>,
  id: string,
): boolean {
  const { unready = {}, repairs = [] } = lifecycle.autoRepair ?? {};
  return cluster.spec.autoRepair.enabled && id in unready && repairs.some(({ instanceId }) => instanceId === id);
}
