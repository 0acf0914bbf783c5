// All members end together. None leaves etcd: their volumes and addresses stay, and new machines resume from them.
import type { Stage, Task, TaskContext } from '../../engine/task';
import { done, type Outcome } from '../../resources/shared/resource';
import { memberGroups } from '../../spec/groups';
import { servingMachines } from '../shared/boots';
import { runCommand, runCommandPermissions } from '../shared/command';
import { recordMembersEnded } from '../shared/kept-volumes';
import { oneAfterAnother } from '../shared/phases';
import { endMachines, groupsFor, stopGroupsPermissions, takeToZero } from './groups';

/** A member's audit log is on its root volume, which goes with the machine. */
function shipAuditLog(member: string): Task {
  const poll = async (context: TaskContext): Promise<Outcome> => {
    const wanted = memberGroups(context.cluster.spec).filter(({ name }) => name === member);
    const [machine] = servingMachines(wanted, await groupsFor(context, 'members'));
    if (!machine) return done;
    const { id } = machine;
    const answer = await runCommand(context, 'ship-audit-log', () => ({}), `${id} to ship its audit log`, { on: id });
    if (answer.status === 'failed')
      context.note(`${id} could not ship the end of its audit log: ${answer.cause.message}`);
    return answer.status === 'pending' ? answer : done;
  };
  return { key: `audit-log/${member}`, label: `Audit log of ${member}`, poll };
}

async function membersToZero(context: TaskContext): Promise<Outcome> {
  const outcome = await takeToZero(context, 'members');
  if (outcome.status === 'done') await recordMembersEnded(context);
  return outcome;
}

export const stopControlPlane: Stage = {
  name: 'End members',
  tasks: ({ cluster: { spec } }) =>
    oneAfterAnother([
      ...(spec.api.auditLogs?.cloudWatch ? memberGroups(spec).map(({ name }) => shipAuditLog(name)) : []),
      { key: 'members-to-zero', label: 'Take the groups to zero', poll: membersToZero },
      { key: 'end-members', label: 'End the members', poll: (context) => endMachines(context, 'members') },
    ]),
  permissions: (stack) => [...stopGroupsPermissions(stack), ...runCommandPermissions(stack)],
};
