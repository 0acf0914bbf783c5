// etcd's sizes and alarms, in words. Pure.
import { agentCan } from '../../protocol/agent-features';
import {
  type EtcdStatus,
  hasAlarm,
  inMiB,
  isFull,
  isNearlyFull,
  percentOfQuota,
  type Space,
} from '../../protocol/etcd-space';
import type { ClusterRecord, EtcdSpace, ValidationFailure } from '../../store/table/records';

type Cluster = Pick<ClusterRecord, 'name' | 'resolved'>;

/** What a full etcd needs where `slipway defrag` cannot help. No roll can: it has to write. */
export const BY_HAND =
  'compact and defragment it by hand, as "With the first release\'s agent" in docs/etcd.md shows, since no machine can be rolled while it is full';

/** `full` answers and votes, and only refuses new data. `unknown` is what the first release's agent sees of a full peer. */
export function memberHealth(
  etcd: EtcdStatus,
  name: string,
  witness: string,
): 'healthy' | 'full' | 'unhealthy' | 'unknown' {
  const healthy = etcd.members.find((member) => member.name === name)?.healthy;
  if (!isFull(etcd) || healthy === undefined) return healthy ? 'healthy' : 'unhealthy';
  if (etcd.alarms) return healthy ? 'full' : 'unhealthy';
  return name === witness ? 'full' : 'unknown';
}

const measured = (etcd?: EtcdStatus): (Space & { name: string })[] =>
  etcd?.members.flatMap(({ name, space }) => (space ? [{ name, ...space }] : [])) ?? [];

export function spaceOf(etcd: EtcdStatus | undefined): EtcdSpace | undefined {
  const members = measured(etcd);
  if (members.length === 0) return undefined;
  return {
    quotaBytes: Math.min(...members.map(({ quotaBytes }) => quotaBytes)),
    members: members.map(({ name, sizeBytes, inUseBytes }) => ({ name, sizeBytes, inUseBytes })),
    alarms: [...new Set(etcd?.alarms?.map(({ type }) => type))],
  };
}

const share = ({ sizeBytes, quotaBytes }: Space): number => sizeBytes / quotaBytes;

function fill(space: Space & { name: string }): string {
  const { name, sizeBytes, inUseBytes, quotaBytes } = space;
  const percent = percentOfQuota(space);
  return `the database of ${name} takes ${inMiB(sizeBytes)}, ${percent}% of its quota of ${inMiB(quotaBytes)}, with ${inMiB(inUseBytes)} in use`;
}

export function corruptFailures(etcd: EtcdStatus): ValidationFailure[] {
  if (!hasAlarm(etcd.alarms, 'CORRUPT')) return [];
  const members = etcd.alarms?.flatMap(({ type, member }) => (type === 'CORRUPT' && member) || []) ?? [];
  const whose = members.length > 0 ? `the data of ${members.join(' and ')}` : "a member's data";
  const message = `etcd has raised the alarm CORRUPT, and serves no data: ${whose} differs from the others'. Slipway never clears this alarm; \`slipway restore\` goes back to a backup from before it`;
  return [{ kind: 'Etcd', name: 'CORRUPT', message }];
}

export function spaceRemedy(name: string, canDefragment: boolean): string {
  if (!canDefragment) return BY_HAND;
  return `run \`slipway defrag ${name}\`, or raise \`controlPlane.etcd.quotaMiB\``;
}

export function spaceFindings(
  cluster: Cluster,
  etcd: EtcdStatus | undefined,
): Record<'failures' | 'warnings', ValidationFailure[]> {
  const [fullest] = measured(etcd).sort((a, b) => share(b) - share(a));
  const remedy = spaceRemedy(cluster.name, agentCan(cluster, 'defrag'));
  const found = (name: string, message: string): ValidationFailure[] => [{ kind: 'EtcdSpace', name, message }];
  const full = isFull(etcd);
  const sizes = fullest ? `: ${fill(fullest)}` : '';
  return {
    failures: full ? found('etcd', `etcd is full (alarm NOSPACE), and takes no new data${sizes}; ${remedy}`) : [],
    warnings: [
      ...(!full && fullest && isNearlyFull(fullest) ? found('etcd', `etcd is nearly full${sizes}; ${remedy}`) : []),
      ...(etcd?.defragProblem
        ? found('defrag', `the members have paused defragmenting for an hour: ${etcd.defragProblem}`)
        : []),
    ],
  };
}
