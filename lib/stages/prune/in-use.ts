// What has left the spec is not pruned from under a machine. A repair and a scoped roll reach the Prune stage with
// machines that an apply has still to replace, and someone else's machine may be in a subnet that is dropped.

import type { TaskContext } from '../../engine/task';
import { dueInRun, holdsOnTo, isMisfit } from '../../inspect/machines/due';
import { groupsOf, isHeld } from '../../inspect/machines/instances';
import { removesGroups } from '../../inspect/machines/selection';
import { isDrained } from '../../inspect/record/marks';
import { few } from '../../phrases';
import { instances } from '../../resources/compute/kinds';
import { foreignInterfaces } from '../../resources/network/blockers';
import { subnet } from '../../resources/network/subnet';
import { filter, listEc2 } from '../../resources/shared/ec2-kind';
import { storedIds } from '../../resources/shared/keys';
import { type Blocker, blockedBy } from '../../resources/shared/removal';
import { done, type Outcome, pending, type Resource } from '../../resources/shared/resource';
import { drainRemovedGroups } from '../shared/drain';

/** A machine's way out. AWS lets these be deleted while they carry traffic. */
const WAY_OUT = ['route', 'route-table', 'nat-gateway'];

/** The stored ids of a kind whose keys the spec does not want. */
function leaving(context: TaskContext, resource: Resource): string[] {
  const wanted = new Set(resource.desired(context.cluster).map(({ key }) => key));
  return [...storedIds(context, resource.kind)].flatMap(([id, key]) => (wanted.has(key) ? [] : [id]));
}

/** Those outside the cluster's groups. Two listings are asked, so that one empty answer hides none. */
async function machinesIn(context: TaskContext, subnetId: string): Promise<Blocker[]> {
  const inSubnet = filter('subnet-id', subnetId);
  const grouped = (await groupsOf(context)).flatMap((group) => group.instances.map(({ id }) => id));
  const others = (await listEc2(instances, [inSubnet])).filter(
    ({ id, item }) => !grouped.includes(id) && item.State?.Name !== 'shutting-down',
  );
  if (others.length > 0) return others.map(({ label }) => ({ label }));
  // A load balancer's or a gateway's interface needs no way out, and may go only after these.
  return (await foreignInterfaces(context, inSubnet)).filter(({ mayClear }) => mayClear === undefined);
}

async function wayOutInUse(context: TaskContext): Promise<Outcome | undefined> {
  const held = (await groupsOf(context)).flatMap((group) => group.instances.filter(isHeld));
  const removed = (await dueInRun(context)).filter(({ action }) => action === 'remove');
  const draining = [...held, ...removed].map(({ id }) => id).filter((id) => !isDrained(context, id));
  if (draining.length > 0) return pending(`${few(draining)} to be drained`);
  for (const id of leaving(context, subnet)) {
    const machines = await machinesIn(context, id);
    if (machines.length > 0) return blockedBy(context, { id, label: `subnet ${id}` }, machines);
  }
  return undefined;
}

/** Nothing if this kind may be pruned now. Otherwise its task's outcome: `done` leaves it to a later apply. */
export async function whileInUse(context: TaskContext, resource: Resource): Promise<Outcome | undefined> {
  if (!holdsOnTo(resource.kind) || leaving(context, resource).length === 0) return undefined;
  const users = (await dueInRun(context)).filter((due) =>
    due.action === 'remove' ? !removesGroups(context) : isMisfit(due),
  );
  if (users.length > 0) {
    context.note(
      'What has left the spec, and old machines may still use, stays until `slipway apply` has replaced them.',
    );
    return done;
  }
  if (resource.kind === 'instance-group') {
    // The cluster autoscaler may have added a machine since its group was drained.
    const drained = await drainRemovedGroups(context, context.lifecycle.roll?.drained);
    if (drained.status !== 'done') return drained;
  }
  return WAY_OUT.includes(resource.kind) ? wayOutInUse(context) : undefined;
}
