// Why members do not serve, where that takes more than their silence to say.

import type { MemberStatus } from '../../protocol/reports';
import type { Group } from '../../resources/compute/instances';
import type { ReadContext } from '../../resources/shared/resource';
import { memberGroups } from '../../spec/groups';
import type { ClusterRecord, ValidationFailure } from '../../store/table/records';
import { groupNamed, isServing } from '../machines/instances';
import { readBoot } from '../machines/reports';

/** Reads the boot reports only of members that have never published a status, so a healthy cluster costs no call. */
export async function bootFailures(
  context: ReadContext,
  groups: Group[],
  statuses: MemberStatus[],
): Promise<ValidationFailure[]> {
  const silent = memberGroups(context.cluster.spec).flatMap(({ name }) =>
    (groupNamed(groups, name)?.instances ?? [])
      .filter((instance) => isServing(instance) && !statuses.some(({ instanceId }) => instanceId === instance.id))
      .map(({ id }) => ({ name, id })),
  );
  const reports = await Promise.all(silent.map(({ id }) => readBoot(context, id)));
  return silent.flatMap(({ name, id }, index) => {
    const { status, error } = reports[index] ?? {};
    if (status !== 'failed' || !error) return [];
    return [{ kind: 'Boot', name, message: `${id} of ${name} cannot start: ${error.message} ${error.hint}`.trim() }];
  });
}

/** From drift: etcd volumes that once were there and now are not. */
export function lostVolumes({ name, spec, state }: ClusterRecord, drift: ValidationFailure[]): ValidationFailure[] {
  const had = memberGroups(spec).filter((member) => state[`etcd-volume/${member.name}`]?.id);
  const lost = had.filter((member) =>
    drift.some((each) => each.name === `etcd-volume/${member.name}` && each.action === 'create'),
  );
  if (lost.length === 0) return [];
  const remedy =
    lost.length * 2 < had.length
      ? 'The other members hold every write: `slipway apply` makes a blank one and joins it'
      : `That is etcd's majority, and nothing is restored unless you ask: \`slipway restore ${name} --at latest --yes\``;
  const message = `the etcd volume of ${lost.map((member) => member.name).join(' and ')} is lost. ${remedy}`;
  return [{ kind: 'Etcd', name: 'volumes', message }];
}
