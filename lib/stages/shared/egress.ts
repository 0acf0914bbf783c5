import type { Task } from '../../engine/task';
import { natGateway } from '../../resources/network/nat-gateway';
import { isOfKind } from '../../resources/shared/keys';

/** A NAT gateway, or a route that leads to one. Nothing waits for these but the machines' downloads. */
export function isEgress({ key, needs = [], needsId = [] }: Task): boolean {
  return [key, ...needs, ...needsId].some((each) => isOfKind(each, natGateway.kind));
}
