import type { TaskContext } from '../../engine/task';
import { done, type Outcome } from '../../resources/shared/resource';

/** The first release stored a part's position, in these orders. An operation that it began may still be running. */
const NUMBERED_PARTS = {
  member: ['well', 'drain', 'deregister', 'traffic', 'quorum', 'terminate', 'boot', 'register', 'wellAgain'],
  workers: ['standby', 'replacements', 'drain', 'terminate', 'whole'],
  upgrade: ['command', 'store', 'addons'],
};

export const isUnderWay = ({ memo }: TaskContext): boolean => memo.part !== undefined;

/**
 * Runs the parts of a task in order, over as many looks as they take, and is then ready to run them again. The part
 * that is next is stored by its name, so a release may add parts.
 */
export async function inSequence(
  context: TaskContext,
  sequence: keyof typeof NUMBERED_PARTS,
  parts: Record<string, () => Promise<Outcome>>,
): Promise<Outcome> {
  const { memo } = context;
  const entries = Object.entries(parts);
  const next = typeof memo.part === 'number' ? NUMBERED_PARTS[sequence][memo.part] : memo.part;
  const from = next === undefined ? 0 : entries.findIndex(([name]) => name === next);
  if (from < 0) throw new Error(`The operation stopped at "${next}", which this release does not know.`);
  for (const [index, [, look]] of [...entries.entries()].slice(from)) {
    const outcome = await look();
    if (outcome.status !== 'done') return outcome;
    memo.part = entries[index + 1]?.[0];
    context.progressed();
  }
  return done;
}
