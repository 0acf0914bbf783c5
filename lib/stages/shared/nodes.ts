import type { Permission } from '../../aws/permission';
import type { TaskContext } from '../../engine/task';
import { excusedIds } from '../../inspect/machines/excused';
import { groupsOf } from '../../inspect/machines/instances';
import { machinePermissions } from '../../inspect/machines/reports';
import { nodeFailures } from '../../inspect/validation/machines';
import { few } from '../../phrases';
import type { MemberStatus } from '../../protocol/reports';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import type { MachineGroup } from '../../spec/groups';
import type { StackSettings } from '../../stack-settings';
import { launched, sampleBoots, servingMachines } from './boots';
import { runCommandPermissions } from './command';
import { exitingComponent } from './exiting-components';

/** Done when each of these groups has its instances, and each that is neither excused nor in `except` is a Ready node. */
export async function nodesReady(
  context: TaskContext,
  wanted: MachineGroup[],
  status: MemberStatus,
  except: string[] = [],
): Promise<Outcome> {
  // In a cluster that has been ready, the operation may be the very one that replaces that member.
  const exiting = context.record.readyAt ? undefined : exitingComponent(context, status);
  if (exiting) return exiting;
  for (const group of wanted) {
    const outcome = await launched(context, group);
    if (outcome.status !== 'done') return outcome;
  }
  if (!status.nodes) return pending(`${status.member} to list the nodes: ${few(status.problems)}`);
  const groups = await groupsOf(context);
  const failures = nodeFailures(context.cluster.spec, wanted, groups, status.nodes, [
    ...except,
    ...excusedIds(context),
  ]);
  if (failures.length === 0) return done;

  const unjoined = new Set(failures.flatMap(({ kind, name }) => (kind === 'Machine' ? [name] : [])));
  const boots = await sampleBoots(
    context,
    servingMachines(wanted, groups).filter(({ id }) => unjoined.has(id)),
  );
  return boots.failure ?? pending(`nodes: ${few([...boots.waits, ...failures.map(({ message }) => message)])}`);
}

export function nodePermissions(stack: StackSettings): Permission[] {
  return [...runCommandPermissions(stack), ...machinePermissions(stack)];
}
