// What an apply has still to do to the machines. Pure.

import { few } from '../../phrases';
import type { NodeStatus } from '../../protocol/reports';
import type { Group } from '../../resources/compute/instances';
import { versionOfGroup } from '../../resources/compute/placement';
import type { ClusterRecord, ValidationFailure } from '../../store/table/records';
import type { DueMachine } from '../machines/due';
import { isLeaving } from '../machines/instances';
import { isTakingBack, upgradeOf, versionOfNode } from '../record/versions';

const GOES_ON = '`slipway apply` goes on with it';

function byGroup(due: DueMachine[]): [string, DueMachine[]][] {
  const names = [...new Set(due.map(({ group }) => group))];
  return names.map((name) => [name, due.filter(({ group }) => group === name)]);
}

export function dueFailures(due: DueMachine[]): ValidationFailure[] {
  return byGroup(due).map(([name, machines]) => {
    const which = few(
      machines.map(({ id, action, reason }) => `${id} is to be ${action}d, as ${reason}`),
      3,
    );
    return { kind: 'Pending', name, message: `in group ${name}, ${which}; ${GOES_ON}` };
  });
}

export function rollWarnings(due: DueMachine[]): ValidationFailure[] {
  return byGroup(due).map(([name, { length }]) => ({
    kind: 'Roll',
    name,
    message: `${length} of the machines of ${name} await replacement; ${GOES_ON}`,
  }));
}

export function upgradeFailures(record: ClusterRecord): ValidationFailure[] {
  const upgrade = upgradeOf(record);
  if (!upgrade) return [];
  const state = isTakingBack(record) ? 'is only partly taken back' : 'has not finished';
  const message = `the upgrade from ${upgrade.from} to ${upgrade.to} ${state}; ${GOES_ON}`;
  return [{ kind: 'Pending', name: 'upgrade', message }];
}

/** Nodes of these groups that run another version than their group's, and that no apply is going to replace. */
export function versionFailures(
  { name: cluster, resolved }: Pick<ClusterRecord, 'name' | 'resolved'>,
  groups: Group[],
  nodes: NodeStatus[],
  due: DueMachine[] = [],
): ValidationFailure[] {
  const staying = new Map(
    groups.flatMap(({ name, instances }) => instances.filter((each) => !isLeaving(each)).map(({ id }) => [id, name])),
  );
  for (const { id } of due) staying.delete(id);
  return nodes.flatMap((node) => {
    const { name, instanceId = '' } = node;
    const version = versionOfNode(node);
    const group = staying.get(instanceId);
    const wanted = resolved && group && versionOfGroup(resolved, group);
    if (!wanted || !version || version === wanted) return [];
    const message = `node ${name} runs ${version}, not ${wanted}; \`slipway roll ${cluster} --node ${instanceId}\` replaces it`;
    return [{ kind: 'NodeVersion', name, message }];
  });
}
