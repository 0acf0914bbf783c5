import type { Task } from '../../engine/task';
import { natGateway } from '../../resources/network/nat-gateway';
import { s3Endpoint } from '../../resources/network/s3-endpoint';
import { isOfKind } from '../../resources/shared/keys';

/** A NAT gateway, a route that leads to one, or the S3 endpoint. Nothing waits for these but the machines' downloads. */
export function isEgress({ key, needs = [], needsId = [] }: Task): boolean {
  return key === s3Endpoint.kind || [key, ...needs, ...needsId].some((each) => isOfKind(each, natGateway.kind));
}
