// A member's address and etcd volume cannot move, so a spec may not begin to ask for it elsewhere.
import type { Refusal } from '../../failure';
import type { ClusterSpec } from '../../spec/schema';
import type { ClusterRecord } from '../../store/table/records';

/** For zones or subnets that the spec names for the first time. A change of those that it named is refused anyway. */
export function placementProblems(
  { spec: before, resolved, state }: ClusterRecord,
  spec: ClusterSpec,
): Refusal['problems'] {
  const members = Object.entries(resolved?.memberSubnets ?? {}).flatMap(([member, name]) => {
    const subnet = resolved?.subnets.find((each) => each.name === name);
    return subnet && state[`network-interface/${member}`]?.id ? [{ member, subnet }] : [];
  });
  return (['zones', 'subnets'] as const).flatMap((field) => {
    const named = before.controlPlane[field] ? undefined : spec.controlPlane[field];
    if (!named) return [];
    return members.flatMap(({ member, subnet }) => {
      const names = field === 'zones' ? [subnet.zone] : [subnet.name, subnet.id];
      if (named.some((each) => names.includes(each))) return [];
      const message = `must include ${names[0]}: the address and the etcd volume of ${member} are there, and cannot move`;
      return [{ path: `spec.controlPlane.${field}`, message }];
    });
  });
}
