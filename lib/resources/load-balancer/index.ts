import type { Resource } from '../shared/resource';
import { listener } from './listener';
import { loadBalancer } from './load-balancer';
import { targetGroup } from './target-group';
import { targets } from './targets';

export const loadBalancerResources: Resource[] = [loadBalancer, targetGroup, listener, targets];
