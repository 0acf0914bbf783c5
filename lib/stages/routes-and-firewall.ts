import type { Stage } from '../engine/task';
import { trafficResources } from '../resources/network';
import { isEgress } from './shared/egress';
import { ensureStage } from './shared/resource-tasks';

/** Apart from Network, because these wait until reads show the new ids, which would hold the gateways up. */
export const routesAndFirewall: Stage = ensureStage('Routes and firewall', trafficResources, (task) => !isEgress(task));
