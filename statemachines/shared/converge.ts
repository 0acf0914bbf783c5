import type { Flow } from '../../lib/engine/workflow';
import { parallel, slowly } from '../../lib/engine/workflow';
import { addOns } from '../../lib/stages/add-ons';
import { apiThroughTheLoadBalancer } from '../../lib/stages/api-through-the-load-balancer';
import { backupStoreStage } from '../../lib/stages/backup-store';
import { dns } from '../../lib/stages/dns';
import { egress } from '../../lib/stages/egress';
import { etcdAndApiUp } from '../../lib/stages/etcd-and-api-up';
import { identity } from '../../lib/stages/identity';
import { instanceGroups } from '../../lib/stages/instance-groups';
import { loadBalancerStage } from '../../lib/stages/load-balancer';
import { machinesLaunched } from '../../lib/stages/machines-launched';
import { membersJoined } from '../../lib/stages/members-joined';
import { network } from '../../lib/stages/network';
import { networkPluginAndCloudController } from '../../lib/stages/network-plugin-and-cloud-controller';
import { nodesReadyStage } from '../../lib/stages/nodes-ready';
import { requestGatewaysAndLoadBalancer } from '../../lib/stages/request-gateways-and-load-balancer';
import { restartControlPlane } from '../../lib/stages/restart-control-plane';
import { routesAndFirewall } from '../../lib/stages/routes-and-firewall';

/** From whatever exists to a cluster whose nodes are ready. Apply and Restore both go through it. */
export const converge: Flow = [
  parallel('Foundations', [network, requestGatewaysAndLoadBalancer, routesAndFirewall], identity, backupStoreStage),
  parallel('Infrastructure and machines', slowly(egress), slowly(loadBalancerStage), slowly(dns), [
    instanceGroups,
    machinesLaunched,
    etcdAndApiUp,
    restartControlPlane,
    parallel('Control plane', membersJoined, networkPluginAndCloudController),
  ]),
  parallel('Serving', nodesReadyStage, apiThroughTheLoadBalancer, addOns),
];
