import type { Stage } from '../engine/task';
import { loadBalancerResources } from '../resources/load-balancer';
import { ensureStage } from './shared/resource-tasks';

export const loadBalancerStage: Stage = ensureStage('Load balancer', loadBalancerResources);
