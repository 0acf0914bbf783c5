// Reading what machines have reported.

import type { Permission } from '../../aws/permission';
import { instanceArn, keys } from '../../protocol/layout';
import type { BootReport, MemberStatus } from '../../protocol/reports';
import { instancePermissions } from '../../resources/compute/instances';
import { listBucket, onObjects } from '../../resources/identity/permissions';
import { anywhere } from '../../resources/shared/permissions';
import type { Blueprint, ReadContext } from '../../resources/shared/resource';
import { memberGroups } from '../../spec/groups';
import { ageInSeconds } from '../../spec/values/durations';
import type { StackSettings } from '../../stack-settings';

/** Members publish every minute. */
export const STATUS_LIFETIME_SECONDS = 180;

type Reader = Pick<ReadContext, 'cluster' | 'bucket'>;

export { ageInSeconds };

/** A worker writes its own report, so one that cannot be read is no report, and stops nothing else. */
export async function readBoot(
  { cluster, bucket }: Pick<Reader, 'bucket'> & { cluster: Pick<Blueprint, 'id' | 'stack'> },
  instanceId: string,
): Promise<BootReport | undefined> {
  try {
    const report = await bucket.readJson<BootReport>(keys.boot(cluster.id, instanceArn(cluster.stack, instanceId)));
    return Array.isArray(report?.phases) ? { ...report, instanceId } : undefined;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** When a machine whose boot is done joined its cluster. */
export const joinedAt = (boot: BootReport | undefined): string | undefined =>
  boot?.status === 'done' ? (boot.phases.at(-1)?.startedAt ?? boot.updatedAt) : undefined;

/** What each member last published in this generation, newest first. */
export async function readStatuses({ cluster, bucket }: Reader): Promise<MemberStatus[]> {
  const statuses = await Promise.all(
    memberGroups(cluster.spec).map(({ name }) => bucket.readJson<MemberStatus>(keys.status(cluster.id, name))),
  );
  return statuses
    .flatMap((status) => (status?.generation === cluster.generation ? [status] : []))
    .sort((a, b) => b.takenAt.localeCompare(a.takenAt));
}

export function isFresh({ takenAt }: MemberStatus, now: Date = new Date()): boolean {
  return ageInSeconds(takenAt, now) <= STATUS_LIFETIME_SECONDS;
}

export const servesNow = (status: MemberStatus): boolean => status.apiReady && isFresh(status);

/** The fresh statuses of the members whose API serves. */
export async function readServingStatuses(reader: Reader): Promise<MemberStatus[]> {
  return (await readStatuses(reader)).filter(servesNow);
}

/** Where a machine's boot stands, to follow "waiting for". */
export function bootProgress(group: string, instanceId: string, report: BootReport | undefined): string {
  const phase = report?.phases.at(-1)?.name;
  if (!report || !phase) return `${instanceId} (${group}) to start its agent`;
  return `${instanceId} (${group}), in phase ${phase}${report.waitingFor ? `, which waits for ${report.waitingFor}` : ''}`;
}

/** To list a cluster's groups, and to read its members' statuses. */
export function statusPermissions(stack: StackSettings): Permission[] {
  return [...instancePermissions, listBucket(stack), onObjects(stack, 'GetObject', keys.status('*', '*'))];
}

/** The same, with what EC2 knows of the machines, and their reports on their boots. */
export function machinePermissions(stack: StackSettings): Permission[] {
  return [
    ...statusPermissions(stack),
    anywhere('ec2:DescribeInstances'),
    onObjects(stack, 'GetObject', keys.boot('*', '*')),
  ];
}
