import type { Task, TaskContext } from '../../engine/task';
import type { Memo, Outcome } from '../../resources/shared/resource';
import { done } from '../../resources/shared/resource';

// A task that takes several phases, such as replacing a machine. Its place is stored by the phase's name.

/** The first release stored a phase's position, in these orders. An operation that it began may still be running. */
const NUMBERED_PHASES = {
  member: ['well', 'drain', 'deregister', 'traffic', 'quorum', 'terminate', 'boot', 'register', 'wellAgain'],
  workers: ['standby', 'replacements', 'drain', 'terminate', 'whole'],
  upgrade: ['command', 'store', 'addons'],
};

export interface PhasesMemo extends Memo {
  /** The phase that is next. */
  part?: string | number;
}

export interface TaskPhase {
  /** It is stored, so it must never change. */
  name: string;
  /** For the execution's history. */
  doing: string;
  poll(): Promise<Outcome>;
}

export const isUnderWay = ({ memo }: TaskContext<PhasesMemo>): boolean => memo.part !== undefined;

/** Runs the phases in order, over as many polls as they take, and is then ready to run them again. */
export async function inPhases(
  context: TaskContext<PhasesMemo>,
  sequence: keyof typeof NUMBERED_PHASES,
  subject: string,
  phases: TaskPhase[],
): Promise<Outcome> {
  const { memo } = context;
  const next = typeof memo.part === 'number' ? NUMBERED_PHASES[sequence][memo.part] : memo.part;
  const from = next === undefined ? 0 : phases.findIndex(({ name }) => name === next);
  if (from < 0) throw new Error(`The operation stopped at "${next}", which this release does not know.`);
  for (const [index, { doing, poll }] of [...phases.entries()].slice(from)) {
    context.report(`${subject}: ${doing}`);
    const outcome = await poll();
    if (outcome.status !== 'done') return outcome;
    memo.part = phases[index + 1]?.name;
    context.progressed();
  }
  return done;
}

/** Makes each task wait for the one before it. */
export function oneAfterAnother(tasks: Task[]): Task[] {
  return tasks.map((task, index) => ({
    ...task,
    needs: tasks.slice(Math.max(0, index - 1), index).map(({ key }) => key),
  }));
}
