// What the two commands of a rotation share: its record, and taking every member to a step.

import type { Permission } from '../../aws/permission';
import type { Run, Task, TaskContext } from '../../engine/task';
import { Failure } from '../../failure';
import { goesOnWith, nextRotateCommand } from '../../inspect/record/rotation';
import type { KeyName } from '../../protocol/rotation';
import { hasReached, type RotationStep } from '../../protocol/rotation';
import { componentSettings } from '../../resources/compute/component-settings';
import { issuer } from '../../resources/identity/issuer';
import { pki } from '../../resources/identity/pki';
import { ofResources } from '../../resources/shared/permissions';
import { done, type Outcome, pending, type Resource } from '../../resources/shared/resource';
import type { StackSettings } from '../../stack-settings';
import type { RotationState } from '../../store/table/lifecycle';
import { runCommand } from '../shared/command';
import { controlPlaneWell } from '../shared/control-plane-health';
import { ensureAfresh } from '../shared/resource-tasks';
import { restartPermissions, settingsToGive } from '../shared/restart';
import { restartAll } from '../shared/restart-all';

/** In the order in which they are written. */
const HOLDERS_OF_KEYS: Resource[] = [pki, issuer, componentSettings];

export function rotationOf({ lifecycle }: Pick<Run, 'lifecycle'>): RotationState {
  if (lifecycle.rotation) return lifecycle.rotation;
  throw new Failure('NoRotation', "The cluster's record names no rotation.", 'Run the command again.');
}

export function saveRotation(run: Run, fields: Partial<RotationState>): Promise<void> {
  return run.saveLifecycle('rotation', { ...rotationOf(run), ...fields });
}

/** The request was admitted on the record's word. If that was behind the bucket, Identity has since corrected it. */
async function checkAsked(context: TaskContext): Promise<Outcome> {
  const [rotation, { keys }, { name }] = [rotationOf(context), context.operation.options, context.cluster];
  if (keys ? goesOnWith(rotation, keys) : hasReached(rotation, 'serve')) return done;
  throw new Failure(
    'RotationUnderWay',
    `The record of ${name} was older than its keys, whose rotation (${rotation.keys.join(', ')}) is at the step "${rotation.step}".`,
    `No key was changed. Go on with \`${nextRotateCommand(name, rotation)}\` first.`,
  );
}

export const askedTask: Task = { key: 'keys/asked', label: 'See which rotation is under way', poll: checkAsked };

/** Call it only once every member has the step before. */
export async function storeStep(context: TaskContext, step: RotationStep): Promise<Outcome> {
  if (!hasReached(rotationOf(context), step)) await saveRotation(context, { step });
  return ensureAfresh(context, HOLDERS_OF_KEYS);
}

async function allHaveStep(context: TaskContext): Promise<Outcome> {
  const members = await settingsToGive(context);
  const taken = members.filter(({ status, differing }) => status?.settings && differing.length === 0);
  if (taken.length >= context.cluster.spec.controlPlane.count) return controlPlaneWell(context);
  // A member that was replaced meanwhile may have booted with the step before.
  const outcome = await restartAll(context);
  return outcome.status === 'done' ? pending('every member to say that it has taken the keys') : outcome;
}

/** Restarts the members that lack the stored step, one at a time, and then sees that all have it and are well. */
export function memberTasks(name: RotationStep): Task[] {
  return [
    { key: `keys/${name}/restart`, label: `Restart members for the step "${name}"`, poll: restartAll },
    { key: `keys/${name}/check`, label: `See every member at the step "${name}"`, poll: allHaveStep },
  ];
}

export async function reencryptSecrets(context: TaskContext): Promise<Outcome> {
  const answer = await runCommand(context, 'reencrypt', () => ({}), 'the Secrets to be encrypted with the new key');
  if (answer.status === 'done' && answer.result.moved > 0) {
    context.note(`Secrets that were encrypted again, with the new key: ${answer.result.moved}.`);
  }
  return answer;
}

export function stepPermissions(stack: StackSettings): Permission[] {
  return [...ofResources(stack, HOLDERS_OF_KEYS, 'observe', 'ensure'), ...restartPermissions(stack)];
}

/** Keeps a task only if its key is among those that are being replaced. */
export function tasksOfKeys(replaced: KeyName[]): (name: KeyName, task: Task) => Task[] {
  return (name, task) => (replaced.includes(name) ? [task] : []);
}
