import type { TaskContext } from '../../engine/task';
import type { ErrorCode } from '../../error-codes';
import { foreignCode } from '../../failure';
import { excusedIds } from '../../inspect/machines/excused';
import { groupNamed, groupsOf, isLeaving, isServing } from '../../inspect/machines/instances';
import { bootProgress, readBoot } from '../../inspect/machines/reports';
import { isBegun } from '../../inspect/record/marks';
import { groupFailures } from '../../inspect/validation/machines';
import { few } from '../../phrases';
import { differingSettings, settingsOf } from '../../protocol/component-settings';
import type { BootReport } from '../../protocol/reports';
import { wantedRevisions } from '../../resources/compute/component-settings';
import { type Group, launchFailure } from '../../resources/compute/instances';
import { secondsSince } from '../../resources/shared/create-once';
import type { Memo } from '../../resources/shared/resource';
import { done, failed, type Outcome, pending } from '../../resources/shared/resource';
import type { MachineGroup } from '../../spec/groups';
import { memberGroups, workerGroups } from '../../spec/groups';

/** So many workers' reports are read in one poll, in turn, so that calls do not grow with the cluster. */
const SAMPLE = 3;
/** How long a group that one zone has refused gets to launch in another. */
const OTHER_ZONE_SECONDS = 180;
/** How long a machine that was ended may go on counting against the account's quota. */
const QUOTA_FREED_SECONDS = 120;

interface BootsMemo extends Memo {
  machineEndedAt?: number;
  /** Where the next sample of workers' reports begins. */
  sampled?: number;
}

export interface Machine {
  group: string;
  id: string;
}

export function servingMachines(wanted: MachineGroup[], groups: Group[]): Machine[] {
  return wanted.flatMap(({ name }) =>
    (groupNamed(groups, name)?.instances.filter(isServing) ?? []).map(({ id }) => ({ group: name, id })),
  );
}

/** For `launched` in the same task: a machine is leaving, and its replacement may have to wait for its share of the quota. */
export function noteEnded({ memo, clock }: TaskContext<BootsMemo>): void {
  memo.machineEndedAt = clock;
}

/** Without surge, a machine that an earlier roll left on standby counts: there may be no room for another until it goes. */
function standsInForSurge(context: TaskContext, { min, rollingUpdate }: MachineGroup, group?: Group): boolean {
  if (!group || rollingUpdate.maxSurge > 0) return false;
  const counted = group.instances.filter(
    (each) => isServing(each) || (each.lifecycleState === 'Standby' && isBegun(context, each.id)),
  );
  return counted.length >= Math.max(min, group.desired);
}

/** Done when the group has its instances. A launch that fails for a lasting reason fails it at once. */
export async function launched(context: TaskContext<BootsMemo>, wanted: MachineGroup): Promise<Outcome> {
  const groups = await groupsOf(context);
  const [lack] = groupFailures([wanted], groups);
  const since = `noCapacitySince/${wanted.name}` as const;
  if (!lack || standsInForSurge(context, wanted, groupNamed(groups, wanted.name))) {
    context.memo[since] = undefined;
    return done;
  }
  const group = groupNamed(groups, wanted.name);
  if (group?.instances.some(isLeaving)) noteEnded(context);
  const cause = group && (await launchFailure(group.id, context.operation.startedAt));
  if (!cause) return pending(`machines: ${lack.message}`);
  const sinceEnded = context.clock - (context.memo.machineEndedAt ?? -Infinity);
  if (cause.code === 'QuotaExceeded' && sinceEnded < QUOTA_FREED_SECONDS) {
    return pending(`the machine that left to free its share of the quota: ${cause.message}`);
  }
  const hasOtherZones = (group.raw.AvailabilityZones?.length ?? 0) > 1;
  if (cause.code === 'InsufficientCapacity' && hasOtherZones) {
    const waited = secondsSince(context, since);
    if (waited < OTHER_ZONE_SECONDS) return pending(`Auto Scaling to try another zone: ${cause.message}`);
  }
  return { status: 'failed', cause };
}

function bootFailure({ cluster }: TaskContext, { group, id }: Machine, report: BootReport): Outcome {
  const { error } = report;
  return failed(
    foreignCode(String(error?.code ?? ('BootFailed' satisfies ErrorCode)).slice(0, 100)),
    `Machine ${id} of ${group} failed in its boot phase ${report.phases.at(-1)?.name}: ${error?.message}`,
    `${String(error?.hint ?? '').slice(0, 1_000)} \`slipway diagnose ${cluster.name}\` gathers its logs.`.trim(),
  );
}

/** The member boots again by itself, and then tries the settings that the user has given since. */
function isMendedSince(context: TaskContext, { error, settings, etcdQuotaMiB = Infinity }: BootReport): boolean {
  if (etcdQuotaMiB < context.cluster.spec.controlPlane.etcd.quotaMiB) return true;
  if (error?.code !== 'ComponentFailed' || !settings) return false;
  return differingSettings(settings, wantedRevisions(context), settingsOf('kube-apiserver')).length > 0;
}

export interface Boots {
  failure?: Outcome;
  booted: Machine[];
  /** Where each of the others stands. */
  waits: string[];
}

export async function readBoots(context: TaskContext, machines: Machine[]): Promise<Boots> {
  const boots: Boots = { booted: [], waits: [] };
  const read = ({ id }: Machine): Promise<BootReport | undefined> =>
    context.once(`boot/${id}`, () => readBoot(context, id));
  const reports = await Promise.all(machines.map(read));
  machines.forEach((machine, index) => {
    const report = reports[index];
    const isFromBeforeRestore = (report?.generation ?? Infinity) < context.cluster.generation;
    if (isFromBeforeRestore) boots.waits.push(`${machine.id} (${machine.group}) to boot again, from the backup`);
    else if (report?.status === 'done') boots.booted.push(machine);
    else if (report?.status === 'failed' && !isMendedSince(context, report))
      boots.failure ??= bootFailure(context, machine, report);
    else boots.waits.push(bootProgress(machine.group, machine.id, report));
  });
  return boots;
}

/** The next few of these machines. */
export function sampleBoots(context: TaskContext<BootsMemo>, machines: Machine[]): Promise<Boots> {
  const from = (context.memo.sampled ?? 0) % Math.max(1, machines.length);
  context.memo.sampled = from + SAMPLE;
  return readBoots(context, [...machines.slice(from), ...machines.slice(0, from)].slice(0, SAMPLE));
}

export async function membersBooted(context: TaskContext, needed: number): Promise<Outcome> {
  const { spec } = context.cluster;
  const groups = await groupsOf(context);
  const serving = servingMachines(memberGroups(spec), groups);
  const awaited = serving.filter(({ id }) => !excusedIds(context).includes(id));
  const members = await readBoots(context, awaited);
  if (members.failure) return members.failure;
  if (members.booted.length + serving.length - awaited.length >= needed) return done;
  for (const group of memberGroups(spec)) {
    const outcome = await launched(context, group);
    if (outcome.status !== 'done') return outcome;
  }
  const workers = await sampleBoots(context, servingMachines(workerGroups(spec), groups));
  return workers.failure ?? pending(few(members.waits));
}
