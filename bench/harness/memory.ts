import type { Peak, Row } from './part';
import { peakMemory, type Usage } from './usage';

const MAX_MEGABYTES = 256;

/** The function that held the most while it did this work. */
export function mostMemory(work: string, usage: Usage): Peak {
  const [name, megabytes] = Object.entries(peakMemory(usage)).sort(([, a], [, b]) => b - a)[0] ?? [];
  if (name === undefined || megabytes === undefined) throw new Error(`No function reported its memory ${work}.`);
  return { work, name, megabytes };
}

/** For the highest of the peaks, if any was measured. */
export function memoryRows(peaks: Peak[]): Row[] {
  const highest = peaks.toSorted((a, b) => b.megabytes - a.megabytes).slice(0, 1);
  return highest.map(({ work, name, megabytes }) => ({
    measure: 'Peak memory of a function',
    result: `${megabytes} MB (${name}, ${work})`,
    target: `under ${MAX_MEGABYTES} MB`,
    met: megabytes < MAX_MEGABYTES,
  }));
}
