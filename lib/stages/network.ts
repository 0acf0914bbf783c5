import type { Stage } from '../engine/task';
import { memberAddressResources } from '../resources/compute';
import { networkResources, trafficResources } from '../resources/network';
import { isEgress } from './shared/egress';
import { ensureStage } from './shared/resource-tasks';

/** With the members' interfaces, so that the load balancer has its targets before any machine exists. */
export const network: Stage = ensureStage(
  'Network',
  [...networkResources.filter((resource) => !trafficResources.includes(resource)), ...memberAddressResources],
  (task) => !isEgress(task),
);
