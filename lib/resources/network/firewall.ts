// Who may reach what. Pure.
import { API_PORT, schemesOf } from '../shared/endpoints';
import { type Blueprint, type Ref, ref } from '../shared/resource';
import { natHosts } from './layout';
import { type SecurityGroupRole, securityGroupRef } from './refs';

export interface Traffic {
  /** As EC2 names it: `tcp`, `udp`, `icmp`, a number, or `-1` for all. */
  protocol: string;
  fromPort?: number;
  toPort?: number;
  description: string;
}

export interface InboundRule extends Traffic {
  /** An `address` is one IPv4 address, without its /32. */
  source: { type: 'group' | 'address'; value: Ref } | { type: 'cidr' | 'prefix-list'; value: string };
}

function ports(protocol: string, description: string, fromPort: number, toPort = fromPort): Traffic {
  return { protocol, fromPort, toPort, description };
}

const EVERYTHING: Traffic = { protocol: '-1', description: 'cluster traffic' };
const API = ports('tcp', 'Kubernetes API', API_PORT);
const ICMP = ports('icmp', 'health probes and path MTU', -1);
const IP_IN_IP: Traffic = { protocol: '4', description: 'IP in IP' };
const KUBERNETES = [
  API,
  ICMP,
  ports('tcp', 'kubelet', 10250),
  ports('tcp', 'node ports', 30000, 32767),
  ports('udp', 'node ports', 30000, 32767),
];

/** What workers may send to the control plane. It never includes etcd's ports, 2379 to 2381. */
const FROM_WORKERS: Record<Blueprint['spec']['network']['cni'], Traffic[]> = {
  cilium: [
    ...KUBERNETES,
    ports('udp', 'Cilium VXLAN', 8472),
    ports('tcp', 'Cilium health', 4240),
    ports('tcp', 'Hubble', 4244),
    ports('udp', 'Cilium WireGuard', 51871),
  ],
  calico: [
    ...KUBERNETES,
    ports('udp', 'Calico VXLAN', 4789),
    ports('tcp', 'Calico Typha', 5473),
    ports('tcp', 'Calico BGP', 179),
    ports('udp', 'Calico WireGuard', 51820),
    IP_IN_IP,
  ],
  // The user's plugin may use any port.
  none: [
    ICMP,
    IP_IN_IP,
    ports('tcp', 'all but etcd', 1, 2378),
    ports('tcp', 'all but etcd', 2382, 65535),
    ports('udp', 'any network plugin', 1, 65535),
  ],
};

function from(role: SecurityGroupRole, ...traffic: Traffic[]): InboundRule[] {
  return traffic.map((each) => ({ ...each, source: { type: 'group', value: securityGroupRef(role) } }));
}

function loadBalancerRules(cluster: Blueprint): InboundRule[] {
  const allowed = [...new Set(cluster.spec.api.allowedCidrs)];
  // Pods that call the public load balancer arrive from the NAT gateways' addresses.
  const restricted = schemesOf(cluster.spec).includes('public') && !allowed.includes('0.0.0.0/0');
  return [
    ...allowed.map(
      (value): InboundRule => ({ ...API, source: { type: value.startsWith('pl-') ? 'prefix-list' : 'cidr', value } }),
    ),
    ...from('control-plane', API),
    ...from('worker', API),
    ...(restricted ? natHosts(cluster) : []).map(
      ({ zone }): InboundRule => ({
        ...API,
        source: { type: 'address', value: ref(`nat-address/${zone}`, 'publicIp') },
      }),
    ),
  ];
}

export function inboundRules(cluster: Blueprint, role: SecurityGroupRole): InboundRule[] {
  if (role === 'load-balancer') return loadBalancerRules(cluster);
  if (role === 'worker') return [...from('control-plane', EVERYTHING), ...from('worker', EVERYTHING)];
  return [
    ...from('control-plane', EVERYTHING),
    ...from('load-balancer', API),
    ...from('worker', ...FROM_WORKERS[cluster.spec.network.cni]),
  ];
}
