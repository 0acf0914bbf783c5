import type { Stage, TaskContext } from '../engine/task';
import type { Cause } from '../failure';
import { summaryOf, validateCluster, validationPermissions } from '../inspect/validation';
import { BY_HAND } from '../inspect/validation/etcd-space';
import { few } from '../phrases';
import { newerAgentHint } from '../protocol/agent-features';
import { inMiB } from '../protocol/etcd-space';
import { secondsSince } from '../resources/shared/create-once';
import { done, type Outcome, pending } from '../resources/shared/resource';
import { runCommand, runCommandPermissions, untilStatus } from './shared/command';
import { lookAgain } from './shared/doubts';
import { oneAfterAnother } from './shared/phases';

/** Controllers that exited while they could not write need a moment to start again. */
const RECOVERY_SECONDS = 90;
/** The kinds of failure that a full etcd brings with it. */
const PASSING = ['EtcdSpace', 'Etcd', 'ApiServer', 'ControlPlane', 'Node', 'Target', 'Unchecked', 'Workload'];

export function agentTooOld(name: string): Cause {
  return {
    code: 'AgentTooOld',
    message: `The members of ${name} run the first release's agent, which cannot defragment etcd.`,
    hint: `${newerAgentHint(name)}. If etcd is full already, first ${BY_HAND}.`,
  };
}

async function defragment(context: TaskContext): Promise<Outcome> {
  const answer = await runCommand(context, 'defrag', () => ({}), 'a member to compact and defragment etcd');
  // A roll to the newer agent has not reached the members.
  if (answer.status === 'failed' && answer.cause.code === 'UnknownCommand') {
    return { status: 'failed', cause: agentTooOld(context.cluster.name) };
  }
  if (answer.status !== 'done') return answer;
  const { members, skipped, wasFull } = answer.result;
  for (const { name, leader, beforeBytes, afterBytes } of members) {
    context.note(`${name}${leader ? ', the leader,' : ''} went from ${inMiB(beforeBytes)} to ${inMiB(afterBytes)}.`);
  }
  for (const name of skipped) context.note(`${name} does not serve, and was left out.`);
  context.note(wasFull ? 'The alarm is cleared, and etcd has taken a write again.' : 'etcd has taken a write.');
  return done;
}

/** The stored verdict may still say that etcd is full. Whatever else is wrong does not fail a defrag. */
function validateAfresh(context: TaskContext): Promise<Outcome> {
  return untilStatus(context, async () => {
    const validation = await validateCluster(context.record);
    const passing = validation.failures.filter(({ kind }) => PASSING.includes(kind));
    if (passing.length > 0 && secondsSince(context, 'ailingSince') < RECOVERY_SECONDS) {
      return pending(`the cluster to recover: ${few(passing.map(({ message }) => message))}`);
    }
    const again = lookAgain(context, validation.failures);
    if (again) return again;
    for (const { message } of validation.failures) context.note(`The cluster is degraded: ${message}.`);
    for (const { kind, message } of validation.warnings) if (kind === 'EtcdSpace') context.note(`Warning: ${message}.`);
    await context.update({ validation: summaryOf(validation, validation.checkedAt) });
    return done;
  });
}

export const defragmentStage: Stage = {
  name: 'Defragment',
  tasks: ({ work }) =>
    work.defragments
      ? oneAfterAnother([
          { key: 'defragment', label: 'Defragment', poll: defragment },
          { key: 'validate-after-defrag', label: 'Validate', poll: validateAfresh },
        ])
      : [],
  endsOperation: ({ work }) => work.defragments === true,
  permissions: (stack) => [...runCommandPermissions(stack), ...validationPermissions(stack)],
};
