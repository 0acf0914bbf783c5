// Whether the groups, their instances and the nodes agree with the spec. Pure.

import type { MemberStatus, NodeStatus } from '../../protocol/reports';
import type { Group } from '../../resources/compute/instances';
import type { MachineGroup } from '../../spec/groups';
import type { ClusterSpec } from '../../spec/schema';
import type { ValidationFailure } from '../../store/table/records';
import { groupNamed, isLeaving, isServing } from '../machines/instances';
import { isWell } from '../machines/well';
import { corruptFailures, memberHealth } from './etcd-space';

/** Why a node cannot take pods, if it cannot. */
function nodeProblem(spec: ClusterSpec, node: NodeStatus): string | undefined {
  if (!isWell(spec, node)) return `is not Ready${node.reason ? `: ${node.reason}` : ''}`;
  return node.uninitialized ? 'has not been initialised by the cloud controller' : undefined;
}

export function groupFailures(wanted: MachineGroup[], groups: Group[]): ValidationFailure[] {
  return wanted.flatMap(({ name, min }) => {
    const group = groupNamed(groups, name);
    if (!group) return [{ kind: 'InstanceGroup', name, message: `instance group ${name} has no Auto Scaling group` }];
    const [running, target] = [group.instances.filter(isServing).length, Math.max(min, group.desired)];
    if (running >= target) return [];
    return [{ kind: 'InstanceGroup', name, message: `instance group ${name} has ${running} of ${target} instances` }];
  });
}

/** Every instance in service must be a Ready node, but for those in `except`. */
export function nodeFailures(
  spec: ClusterSpec,
  wanted: MachineGroup[],
  groups: Group[],
  nodes: NodeStatus[],
  except: string[] = [],
): ValidationFailure[] {
  const byInstance = new Map(nodes.map((node) => [node.instanceId, node]));
  return wanted.flatMap(({ name: group }) =>
    (groupNamed(groups, group)?.instances ?? [])
      .filter((instance) => isServing(instance) && !except.includes(instance.id))
      .flatMap(({ id }) => {
        const node = byInstance.get(id);
        if (!node) return [{ kind: 'Machine', name: id, message: `instance ${id} of ${group} has no node` }];
        const problem = nodeProblem(spec, node);
        return problem ? [{ kind: 'Node', name: node.name, message: `node ${node.name} of ${group} ${problem}` }] : [];
      }),
  );
}

/** Nodes whose instances are leaving, or in none of the cluster's groups. */
export function strandedNodes(groups: Group[], nodes: NodeStatus[]): (NodeStatus & { instanceId: string })[] {
  const kept = new Set(
    groups.flatMap(({ instances }) => instances.filter((each) => !isLeaving(each)).map(({ id }) => id)),
  );
  return nodes.flatMap(({ instanceId, ...node }) =>
    instanceId && !kept.has(instanceId) ? [{ ...node, instanceId }] : [],
  );
}

/** A full member is none of these, so nothing that goes by them waits for it. */
const AILMENTS: Record<string, string> = {
  unhealthy: 'is not healthy',
  unknown: 'cannot be checked while etcd is full',
};

export function etcdFailures(members: MachineGroup[], { etcd, member: witness }: MemberStatus): ValidationFailure[] {
  if (!etcd) return [{ kind: 'Unchecked', name: 'etcd', message: `${witness} could not ask etcd about its members` }];
  const corrupt = corruptFailures(etcd);
  if (corrupt.length > 0) return corrupt;
  const failures = etcd.quorum ? [] : [{ kind: 'Etcd', name: 'quorum', message: 'etcd has lost its quorum' }];
  for (const { name } of members) {
    const found = etcd.members.find((member) => member.name === name);
    const problem = !found
      ? 'is missing'
      : found.learner
        ? 'does not vote yet'
        : AILMENTS[memberHealth(etcd, name, witness)];
    if (problem) failures.push({ kind: 'Etcd', name, message: `etcd member ${name} ${problem}` });
  }
  return failures;
}
