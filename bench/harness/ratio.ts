// Slipway's times over the seeds, against a floor or a limit.
import { median, type Row, round, secondsText, times } from './part';

/** The median of each field over the seeds. */
export function medians<Field extends string>(
  runs: Record<Field, number>[],
  ...fields: Field[]
): Record<Field, number> {
  const entries = fields.map((field) => [field, round(median(runs.map((run) => run[field])))]);
  return Object.fromEntries(entries);
}

export interface Timed {
  seconds: number;
  bound: number;
}

/** A time under its bound meets no target: the operation has then left out a wait. */
export function ratioRow(measure: string, bound: 'floor' | 'limit', runs: Timed[], most?: number): Row {
  const middle = medians(runs, 'seconds', 'bound');
  const ratio = middle.seconds / middle.bound;
  const worst = Math.max(...runs.map((run) => run.seconds / run.bound));
  const remark = ratio < 1 ? 'it leaves out a wait' : `worst seed ${times(worst)}`;
  const result = `${secondsText(middle.seconds)}, ${bound} ${secondsText(middle.bound)}: ${times(ratio)} (${remark})`;
  return { measure, result, ...(most && { target: `at most ${times(most)}`, met: ratio >= 1 && ratio <= most }) };
}

export function floorRow(
  measure: string,
  runs: { slipwaySeconds: number; floorSeconds: number }[],
  most?: number,
): Row {
  const timed = runs.map((run) => ({ seconds: run.slipwaySeconds, bound: run.floorSeconds }));
  return ratioRow(measure, 'floor', timed, most);
}
