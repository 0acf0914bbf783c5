// Whether the control plane and its load balancers fit the subnets.

import { subnetsOf } from '../../resources/compute/placement';
import { loadBalancerSubnets } from '../../resources/load-balancer/load-balancer';
import { schemesOf } from '../../resources/shared/endpoints';
import { memberGroups } from '../../spec/groups';
import type { ResolvedSubnet } from '../../store/table/records';
import type { BorrowedVpc } from './borrowed-vpc';
import type { Findings, PreflightInput } from './types';

const LOAD_BALANCER_ADDRESSES = 8;

export function checkLoadBalancers(
  { spec, state, resolved }: PreflightInput,
  subnets: ResolvedSubnet[],
  vpc: BorrowedVpc | undefined,
  { problems }: Findings,
): void {
  const memberZones = new Set(
    memberGroups(spec).flatMap((member) =>
      subnetsOf({ spec, resolved: { ...resolved, subnets } }, member).map(({ zone }) => zone),
    ),
  );
  const path = 'spec.network.subnets';
  for (const scheme of schemesOf(spec)) {
    const chosen = loadBalancerSubnets(subnets, scheme);
    for (const zone of [...memberZones].filter((each) => !chosen.some((subnet) => subnet.zone === each))) {
      problems.push({
        path,
        message: `the ${scheme} load balancer needs a public subnet in ${zone} to reach the member there`,
      });
    }
    if (state[`load-balancer/${scheme}`]?.id) continue;
    for (const { id, item } of vpc?.subnets.filter((subnet) => chosen.some((each) => each.id === subnet.id)) ?? []) {
      const free = item.AvailableIpAddressCount ?? LOAD_BALANCER_ADDRESSES;
      if (free < LOAD_BALANCER_ADDRESSES) {
        problems.push({
          path,
          message: `${id} has ${free} free addresses, and a load balancer needs ${LOAD_BALANCER_ADDRESSES}`,
        });
      }
    }
  }
}

/** A member's address and etcd volume cannot move, so its subnet must stay. */
export function checkMembersStay(
  { spec, state, resolved }: PreflightInput,
  subnets: ResolvedSubnet[],
  { problems }: Findings,
): void {
  for (const [member, name] of Object.entries(resolved?.memberSubnets ?? {})) {
    if (!state[`network-interface/${member}`]?.id || subnets.some((subnet) => subnet.name === name)) continue;
    problems.push({
      path: spec.network.subnets.length ? 'spec.network.subnets' : 'spec.network.zones',
      message: `cannot lose the subnet ${name}: the address and the etcd volume of ${member} are there`,
    });
  }
}
