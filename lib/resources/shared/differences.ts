import type { Difference } from './resource';

/** One change for each detail that applies: `changes(!attached && 'it is not attached')`. */
export function changes(...details: (string | false | undefined)[]): Difference[] {
  return details.flatMap((detail) => (detail ? [{ action: 'change', detail }] : []));
}
