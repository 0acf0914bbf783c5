import type { Timeline } from './timeline';

export interface Options {
  /** Model seconds in a second, for the parts that do not need real time. */
  timeScale: number;
  seeds: number[];
  /** A tenth of the workers, clusters and creates, for a slow machine. */
  small: boolean;
}

/** Parts that count and do not time lose nothing by running faster. */
export const countingScale = ({ timeScale }: Options): number => Math.max(3, timeScale);

export interface Row {
  measure: string;
  result: string;
  /** Absent for a figure that is only reported. */
  target?: string;
  met?: boolean;
}

export interface Peak {
  work: string;
  name: string;
  megabytes: number;
}

export interface Result {
  /** Merged into what `--json` prints. */
  figures: Record<string, unknown>;
  rows: Row[];
  peaks?: Peak[];
  timeline?: Timeline;
}

/** Sets up, and gives the measurement. Parts that run side by side are all set up before any is timed. */
export type Part = (options: Options) => Promise<() => Promise<Result>>;

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const [low, high] = [sorted[(sorted.length - 1) >> 1], sorted[sorted.length >> 1]];
  if (low === undefined || high === undefined) throw new Error('Nothing was measured.');
  return (low + high) / 2;
}

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
export const round = (value: number, digits = 1): number => Number(value.toFixed(digits));
export const times = (ratio: number): string => `${ratio.toFixed(2)}×`;
export const secondsText = (seconds: number): string => `${seconds.toFixed(1)} s`;

/** Standard output is kept for the result. */
export function progress(line: string): void {
  console.error(`[${Math.round(process.uptime())} s] ${line}`);
}

/** The median of each measurement. They take turns, so that a change in the machine's load strikes all alike. */
export function interleaved<Name extends string>(runs: number, each: Record<Name, () => number>): Record<Name, number> {
  const series = Object.entries<() => number>(each).map(([name, measure]) => ({
    name,
    measure,
    values: [] as number[],
  }));
  for (let run = 0; run < runs; run++) for (const { measure, values } of series) values.push(measure());
  return Object.fromEntries(series.map(({ name, values }) => [name, median(values)])) as Record<Name, number>;
}
