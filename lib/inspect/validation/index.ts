import type { Permission } from '../../aws/permission';
import { messageOf } from '../../failure';
import { causesFirst } from '../../health';
import { shortened } from '../../phrases';
import { keys } from '../../protocol/layout';
import type { DrillReport, MemberStatus } from '../../protocol/reports';
import { wantedResources } from '../../resources';
import { clusterGroups } from '../../resources/compute/cluster-groups';
import type { Group } from '../../resources/compute/instances';
import { describeWithdrawn, withdrawnZones } from '../../resources/dns/allowed-zones';
import { onObjects } from '../../resources/identity/permissions';
import { targetHealth, targetHealthPermission } from '../../resources/load-balancer/target-health';
import { readContextOf } from '../../resources/shared/blueprint';
import { ofResources } from '../../resources/shared/permissions';
import type { ReadContext } from '../../resources/shared/resource';
import type { StackSettings } from '../../stack-settings';
import type { ClusterRecord, Validation, ValidationFailure } from '../../store/table/records';
import { dueMachines } from '../machines/due';
import { describeInstances } from '../machines/instances';
import { machinePermissions, readStatuses } from '../machines/reports';
import { memberSettings } from '../machines/restarts';
import { repairWarnings } from '../repair';
import { changesOf } from './changes';
import { checkDependencies, DEPENDENCIES, dependencyPermissions } from './dependencies';
import { judge } from './judge';
import { bootFailures, lostVolumes } from './members';
import { checkStored, DAMAGED_BACKUPS, STORED, storedPermissions } from './stored';
import { workerBootFailures } from './worker-boots';

const MAX_STORED = 25;

export interface ValidateOptions {
  /** A listing that several clusters share. */
  groups?: Promise<Group[]>;
  /** Whether every resource, image and key is looked at, which takes many calls. Default: true. */
  drift?: boolean;
}

export async function targetFailures(context: ReadContext): Promise<ValidationFailure[]> {
  return (await targetHealth(context))
    .filter(({ state }) => state !== 'healthy')
    .map(({ scheme, member, state, reason }) => ({
      kind: 'Target',
      name: member,
      message: `the ${scheme} load balancer's target ${member} is ${state}${reason ? `: ${reason}` : ''}`,
    }));
}

/** Drift in a setting of a resource that exists. */
export function isDifference({ action }: ValidationFailure): boolean {
  return action === 'change' || action === 'replace';
}

/** A failure that only the check of every resource finds, and so only such a check can clear. */
export function needsThoroughCheck({ kind, name }: ValidationFailure): boolean {
  return (
    ['Drift', 'Image', 'Key'].includes(kind) ||
    (kind === 'Unchecked' && ['drift', DEPENDENCIES, STORED].includes(name)) ||
    (kind === 'Backup' && name === DAMAGED_BACKUPS) ||
    (kind === 'Pending' && name === 'user-ca')
  );
}

async function driftFailures(context: ReadContext): Promise<ValidationFailure[]> {
  const words = { create: 'is missing', delete: 'is not in the spec', change: 'differs', replace: 'differs' };
  return (await changesOf(context)).map(({ action, resource, key, detail }) => ({
    kind: 'Drift',
    name: key,
    action,
    message: `${resource} ${words[action]}${detail ? `: ${detail}` : ''}`,
  }));
}

function zoneWarnings(context: ReadContext): ValidationFailure[] {
  const zones = withdrawnZones(context.cluster.stack, context);
  return zones.map((name) => ({ kind: 'HostedZone', name, message: describeWithdrawn(name) }));
}

/** Nodes that someone else brought. EC2 is asked only if a node is in no group. */
async function findOutsiders(groups: Group[], statuses: MemberStatus[]): Promise<string[]> {
  const listed = new Set(groups.flatMap(({ instances }) => instances.map(({ id }) => id)));
  const nodes = statuses.flatMap((status) => status.nodes ?? []).flatMap(({ instanceId }) => instanceId ?? []);
  const instances = await describeInstances([...new Set(nodes)].filter((id) => !listed.has(id)));
  return instances.filter(({ State }) => State?.Name === 'running').flatMap(({ InstanceId }) => InstanceId ?? []);
}

/** Compares what the spec wants with what AWS has and the members last published. It changes nothing. */
export async function validateCluster(record: ClusterRecord, options: ValidateOptions = {}): Promise<Validation> {
  const context = readContextOf(record);
  const unchecked: ValidationFailure[] = [];
  const attempt = <T>(name: string, check: Promise<T>): Promise<T | undefined> =>
    check.catch((error: unknown) => {
      unchecked.push({ kind: 'Unchecked', name, message: `${name} could not be checked: ${messageOf(error)}` });
      return undefined;
    });
  const made = record.resolved !== undefined;
  const thorough = made && options.drift !== false;
  const [own, statuses, drill, targets, drift, dependencies] = await Promise.all([
    attempt('instance groups', clusterGroups(context, options.groups)),
    attempt("members' status", readStatuses(context)),
    record.spec.backup.enabled
      ? attempt('drills', context.bucket.readJson<DrillReport>(keys.drill(record.id)))
      : undefined,
    made ? attempt('target health', targetFailures(context)) : [],
    thorough ? attempt('drift', driftFailures(context)) : [],
    thorough ? attempt(DEPENDENCIES, checkDependencies(context)) : undefined,
  ]);
  const outsiders = own && statuses && (await attempt('nodes outside the groups', findOutsiders(own, statuses)));
  const boots = own && statuses && (await attempt("members' boots", bootFailures(context, own, statuses)));
  const workers = own && statuses && (await attempt("workers' boots", workerBootFailures(context, own, statuses)));
  const due = own && (await attempt('machines that await replacement', dueMachines(context, own)));
  const drilled = drill?.ok === false ? drill.backupId : undefined;
  const stored = thorough ? await attempt(STORED, checkStored(context, record, statuses ?? [], drilled)) : undefined;
  const members = [...lostVolumes(record, drift ?? []), ...(boots ?? []), ...(workers ?? [])];
  const findings = [...(drift ?? []), ...(dependencies?.failures ?? [])];
  const repair =
    own && statuses && (await attempt('auto repair', repairWarnings(record, { groups: own, statuses, findings })));
  const verdict = judge(record, {
    groups: own,
    due,
    outsiders,
    statuses,
    drill,
    settings: own && statuses && memberSettings(context, own, statuses),
    findings: [
      ...members,
      ...(targets ?? []),
      ...(drift ?? []),
      ...(dependencies?.failures ?? []),
      ...(stored?.failures ?? []),
      ...unchecked,
    ],
  });
  return {
    ...verdict,
    warnings: [
      ...(repair ?? []),
      ...verdict.warnings,
      ...(dependencies?.warnings ?? []),
      ...(stored?.warnings ?? []),
      ...zoneWarnings(context),
    ],
  };
}

/** What is kept of a result in the cluster's record, whose size must not follow the cluster's. */
export function summaryOf(validation: Validation, driftCheckedAt?: string): NonNullable<ClusterRecord['validation']> {
  const first = (list: ValidationFailure[]): ValidationFailure[] => {
    const rest = list.length - MAX_STORED;
    const more =
      rest > 0 ? [{ kind: 'More', name: '', message: `${rest} more, which \`slipway validate\` lists` }] : [];
    return [...list.slice(0, MAX_STORED).map((each) => ({ ...each, message: shortened(each.message, 500) })), ...more];
  };
  const { valid, checkedAt, statusAt, newestBackupAt, failures, warnings, etcd } = validation;
  return {
    valid,
    checkedAt,
    statusAt,
    newestBackupAt,
    driftCheckedAt,
    etcd,
    failures: first(causesFirst(failures)),
    warnings: first(warnings),
  };
}

export function validationPermissions(stack: StackSettings): Permission[] {
  return [
    ...machinePermissions(stack),
    targetHealthPermission,
    onObjects(stack, 'GetObject', keys.drill('*')),
    ...ofResources(stack, wantedResources, 'observe'),
    ...dependencyPermissions,
    ...storedPermissions(stack),
  ];
}
