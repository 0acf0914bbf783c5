import type { Stage } from '../engine/task';
import { loadBalancerResources } from '../resources/load-balancer';
import { deleteStage } from './shared/delete-stage';

export const deleteLoadBalancer: Stage = deleteStage('Delete load balancer', loadBalancerResources);
