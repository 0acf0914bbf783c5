import type { ReadContext } from '../../resources/shared/resource';

// What a roll has stored with the cluster, so that a stopped one resumes.

type Marked = Pick<ReadContext, 'lifecycle'>;

export const isMarked = ({ lifecycle }: Marked, id: string): boolean => lifecycle.roll?.marked?.includes(id) ?? false;
export const isBegun = ({ lifecycle }: Marked, id: string): boolean => lifecycle.begun?.ids?.includes(id) ?? false;
export const isDrained = ({ lifecycle }: Marked, id: string): boolean => lifecycle.roll?.drained?.includes(id) ?? false;
