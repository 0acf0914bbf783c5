import type { TaskContext } from '../../engine/task';
import { groupsOf } from '../../inspect/machines/instances';
import { summaryOf, validateCluster } from '../../inspect/validation';
import { few } from '../../phrases';
import { secondsSince } from '../../resources/shared/create-once';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import { untilStatus } from '../shared/command';
import { sickMachineOf } from '../shared/patient';

/** Failures that a new machine causes for a moment, and how long they are waited for. */
const PASSING = ['ApiServer', 'ControlPlane', 'Status', 'StrandedNode', 'Target', 'Unchecked', 'Workload'];
const PASSING_SECONDS = 120;

async function forgetMachine(context: TaskContext): Promise<void> {
  const { autoRepair, roll } = context.lifecycle;
  const id = sickMachineOf(context);
  const { [id]: _, ...unready } = autoRepair?.unready ?? {};
  await context.saveLifecycle('autoRepair', { unready });
  if (roll?.drained) await context.saveLifecycle('roll', { drained: roll.drained.filter((each) => each !== id) });
}

async function validate(context: TaskContext): Promise<Outcome> {
  const groups = groupsOf(context);
  const { failures } = await validateCluster(context.record, { groups, drift: false });
  const isPassing = failures.length > 0 && failures.every(({ kind }) => PASSING.includes(kind));
  if (isPassing && secondsSince(context, 'invalidSince') < PASSING_SECONDS) {
    return pending(`a valid cluster: ${few(failures.map(({ message }) => message))}`);
  }
  const validation = await validateCluster(context.record, { groups });
  const left = validation.failures.map(({ message }) => message);
  if (left.length > 0) context.note(`The cluster is still not valid: ${few(left)}.`);
  await context.update({ validation: summaryOf(validation, validation.checkedAt) });
  return done;
}

/** A repair answers only for its own machine. Whatever else is wrong leaves the cluster degraded. */
export async function storeValidation(context: TaskContext): Promise<Outcome> {
  await forgetMachine(context);
  return untilStatus(context, () => validate(context));
}
