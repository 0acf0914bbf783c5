import type { TaskContext } from '../../engine/task';
import { groupsOf } from '../../inspect/machines/instances';
import { summaryOf, validateCluster } from '../../inspect/validation';
import { few } from '../../phrases';
import { secondsSince } from '../../resources/shared/create-once';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import type { Validation } from '../../store/table/records';
import { untilStatus } from '../shared/command';
import { lookAgain } from '../shared/doubts';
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

function waitIfPassing(context: TaskContext, { failures }: Validation): Outcome | undefined {
  const isPassing = failures.length > 0 && failures.every(({ kind }) => PASSING.includes(kind));
  if (!isPassing || secondsSince(context, 'invalidSince') >= PASSING_SECONDS) return undefined;
  return pending(`a valid cluster: ${few(failures.map(({ message }) => message))}`);
}

async function validate(context: TaskContext): Promise<Outcome> {
  const groups = groupsOf(context);
  // Drift takes many calls to find, so it is looked for last. Any of those calls may fail once, too.
  const early = waitIfPassing(context, await validateCluster(context.record, { groups, drift: false }));
  if (early) return early;
  const validation = await validateCluster(context.record, { groups });
  const wait = waitIfPassing(context, validation) ?? lookAgain(context, validation.failures);
  if (wait) return wait;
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
