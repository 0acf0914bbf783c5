// The end of a rotation's first command, once the workers have been rolled.
import type { Run, Task, TaskContext } from '../../engine/task';
import { machinesToGo, removesGroups } from '../../inspect/machines/selection';
import { openRotation, rotationLeft } from '../../inspect/record/rotation';
import { done, type Outcome } from '../../resources/shared/resource';
import { noneLeft, stillThere } from '../shared/end-state';
import { saveRotation } from './steps';

async function markMoved(context: TaskContext): Promise<Outcome> {
  if (!context.lifecycle.rotation?.movedAt) {
    const outcome = noneLeft(context, (await machinesToGo(context)).map(stillThere));
    if (outcome.status !== 'done') return outcome;
    await saveRotation(context, { movedAt: new Date().toISOString() });
  }
  for (const { message } of rotationLeft(context.record)) context.note(`Next: ${message}.`);
  return done;
}

/** An apply that finishes the roll has done this too. */
export function movedTasks(run: Run): Task[] {
  const rotation = openRotation(run);
  if (!rotation?.signed || rotation.step !== 'sign' || !removesGroups(run)) return [];
  return [{ key: 'keys/moved', label: 'See every worker on the new keys', poll: markMoved }];
}
