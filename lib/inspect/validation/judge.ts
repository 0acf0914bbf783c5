// From what was found to a verdict. Pure. What could not be found out is a failure, never a pass.

import type { DrillReport, MemberStatus } from '../../protocol/reports';
import type { Group } from '../../resources/compute/instances';
import { subnetsOf } from '../../resources/compute/placement';
import { machineGroups, memberGroups } from '../../spec/groups';
import type { ClusterRecord, Validation, ValidationFailure } from '../../store/table/records';
import { type DueMachine, holdsOnTo, isMisfit } from '../machines/due';
import { groupNamed, isServing } from '../machines/instances';
import { isFresh } from '../machines/reports';
import type { MemberSettings } from '../machines/restarts';
import { pendingOf } from '../record/pending';
import { rotationLeft } from '../record/rotation';
import { versionOfNode } from '../record/versions';
import { agentWarnings, auditFailures, awaitingAgent, componentFailures, restartFailures } from './components';
import { spaceFindings, spaceOf } from './etcd-space';
import { etcdFailures, groupFailures, nodeFailures, strandedNodes } from './machines';
import { dueFailures, rollWarnings, upgradeFailures, versionFailures } from './pending';
import { ageWarnings, backupFailures, drillFailures, expiries, streamFailures } from './upkeep';

/** The system's own workloads that can start without a network plugin. */
const ON_HOST_NETWORK = ['kube-system/kube-proxy', 'kube-system/aws-cloud-controller-manager'];

/** Each is absent where its read failed, and `findings` then says so. */
export interface Facts {
  groups?: Group[];
  due?: DueMachine[];
  /** Newest first. */
  statuses?: MemberStatus[];
  drill?: DrillReport;
  settings?: MemberSettings[];
  /** Instances that run, and have a node, but are in none of the cluster's groups. */
  outsiders?: string[];
  /** Unhealthy targets, drift, and checks that could not be made. */
  findings: ValidationFailure[];
}

/** The statuses that can be believed: recent, and from the machine that is the member now. */
function believable({ groups, statuses = [] }: Facts, now: Date): MemberStatus[] {
  const isCurrent = ({ member, instanceId }: MemberStatus): boolean =>
    !groups ||
    (groupNamed(groups, member)?.instances.some((each) => each.id === instanceId && isServing(each)) ?? false);
  return statuses.filter((status) => isFresh(status, now) && isCurrent(status));
}

function memberFailures(record: ClusterRecord, facts: Facts, current: MemberStatus[]): ValidationFailure[] {
  if (!facts.statuses) return [];
  return memberGroups(record.spec).flatMap(({ name }) => {
    const status = current.find(({ member }) => member === name);
    if (status)
      return status.apiReady ? [] : [{ kind: 'ApiServer', name, message: `the API server on ${name} is not ready` }];
    const last = facts.statuses?.find(({ member }) => member === name);
    const message = last
      ? `the status of ${name} is stale: it is from ${last.instanceId} at ${last.takenAt}`
      : `${name} has published no status`;
    return [{ kind: 'Status', name, message }];
  });
}

function insideFailures(record: ClusterRecord, facts: Facts, view?: MemberStatus): ValidationFailure[] {
  const { spec } = record;
  const { groups, outsiders = [] } = facts;
  if (!view)
    return [
      {
        kind: 'Unchecked',
        name: 'nodes',
        message: 'no member has a fresh status, so nodes, etcd and backups could not be checked',
      },
    ];
  const problems = view.nodes || view.problems.length > 0 ? view.problems : ['the nodes could not be listed'];
  const workloads = (view.unreadyWorkloads ?? []).filter(
    ({ name }) => spec.network.cni !== 'none' || ON_HOST_NETWORK.includes(name),
  );
  return [
    ...(groups && view.nodes ? nodeFailures(spec, machineGroups(spec), groups, view.nodes) : []),
    ...(groups && view.nodes ? strandedNodes(groups, view.nodes) : [])
      .filter(({ instanceId }) => !outsiders.includes(instanceId))
      .map(({ name, instanceId }) => ({
        kind: 'StrandedNode',
        name,
        message: `node ${name} remains, but its instance ${instanceId} has left the cluster's groups`,
      })),
    ...etcdFailures(memberGroups(spec), view),
    ...workloads.map(({ name, message }) => ({ kind: 'Workload', name, message: `${name}: ${message}` })),
    ...backupFailures(record, view),
    ...problems.map((message) => ({ kind: 'Unchecked', name: view.member, message: `${view.member}: ${message}` })),
  ];
}

/** What only an apply removes, since machines may still use it, is pending. Called drift, it would start repairs in vain. */
function withHeldBack(findings: ValidationFailure[], due: DueMachine[]): ValidationFailure[] {
  if (!due.some(isMisfit)) return findings;
  return findings.map((each) =>
    each.action === 'delete' && holdsOnTo(each.name) ? { ...each, kind: 'Pending' } : each,
  );
}

function outsiderWarnings({ outsiders = [] }: Facts): ValidationFailure[] {
  return outsiders.map((id) => ({
    kind: 'ForeignNode',
    name: id,
    message: `instance ${id} is a node, but in none of the cluster's groups, so Slipway neither replaces nor removes it`,
  }));
}

export function groupsTable({ spec, resolved }: ClusterRecord): Validation['instanceGroups'] {
  return machineGroups(spec).map((group) => ({
    name: group.name,
    role: group.role,
    machineType: group.instanceTypes.join(','),
    min: group.min,
    max: group.max,
    subnets: resolved ? subnetsOf({ spec, resolved }, group).map(({ name }) => name) : [],
  }));
}

export function judge(record: ClusterRecord, facts: Facts, now: Date = new Date()): Validation {
  const { spec } = record;
  const { groups, due = [] } = facts;
  const current = believable(facts, now);
  const view = current.find(({ nodes }) => nodes) ?? current[0];
  const expiring = expiries(facts.statuses ?? [], now);
  const upgrade = upgradeFailures(record);
  const space = spaceFindings(record, view?.etcd);
  const failures = [
    // First, since it is the cause of much else.
    ...space.failures,
    ...(groups ? groupFailures(machineGroups(spec), groups) : []),
    ...memberFailures(record, facts, current),
    ...current.flatMap(componentFailures),
    ...current.flatMap(auditFailures),
    ...insideFailures(record, facts, view),
    // In an unfinished upgrade, the apply that finishes it is the remedy for every node.
    ...(groups && facts.due && upgrade.length === 0 ? versionFailures(record, groups, view?.nodes ?? [], due) : []),
    ...withHeldBack(facts.findings, due),
    ...pendingOf(record),
    ...upgrade,
    ...dueFailures(due),
    ...restartFailures(facts.settings ?? []),
    ...awaitingAgent(record),
    ...streamFailures(record, current),
    ...drillFailures(record, facts.drill, now),
    ...expiring.failures,
  ];
  const groupOf = new Map(groups?.flatMap(({ name, instances }) => instances.map(({ id }) => [id, name] as const)));
  return {
    valid: failures.length === 0,
    checkedAt: now.toISOString(),
    statusAt: (current.at(-1) ?? facts.statuses?.[0])?.takenAt,
    instanceGroups: groupsTable(record),
    nodes: (view?.nodes ?? []).map(({ name, role, ready, instanceId, kubeletVersion }) => ({
      name,
      role,
      ready,
      instanceId,
      group: groupOf.get(instanceId ?? ''),
      version: versionOfNode({ kubeletVersion }),
    })),
    failures,
    warnings: [
      ...space.warnings,
      ...rotationLeft(record).filter(({ message }) => !failures.some((each) => each.message === message)),
      ...expiring.warnings,
      ...ageWarnings(record, now),
      ...rollWarnings(due),
      ...outsiderWarnings(facts),
      ...agentWarnings(record),
    ],
    newestBackupAt: (view ?? facts.statuses?.[0])?.newestBackup?.takenAt,
    etcd: spaceOf(view?.etcd),
  };
}
