import type { Stage } from '../engine/task';
import { loadBalancer } from '../resources/load-balancer/load-balancer';
import { natGateway } from '../resources/network/nat-gateway';
import { ensureStage } from './shared/resource-tasks';

/** The slowest things are asked for first. Routes, records and certificates need only their ids and names. */
export const requestGatewaysAndLoadBalancer: Stage = {
  ...ensureStage('Request gateways and load balancer', [natGateway, loadBalancer]),
  onlyRequests: true,
};
