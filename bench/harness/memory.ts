import type { Row } from './part';
import { peakMemory, type Usage } from './usage';

const MAX_MEGABYTES = 256;

/** For the function that held the most while it did this work. */
export function memoryRow(work: string, ...usages: Usage[]): Row {
  const peaks = usages.flatMap((usage) => Object.entries(peakMemory(usage)));
  const [name, megabytes] = peaks.sort(([, a], [, b]) => b - a)[0] ?? [];
  if (megabytes === undefined) throw new Error(`No function reported its memory during ${work}.`);
  return {
    measure: `Peak memory of a function, ${work}`,
    result: `${megabytes} MB (${name})`,
    target: `under ${MAX_MEGABYTES} MB`,
    met: megabytes < MAX_MEGABYTES,
  };
}
