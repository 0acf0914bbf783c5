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

type Plugin = Blueprint['spec']['network']['cni'];

/** Workers run whatever scrapes or gossips with members, so only etcd's ports, 2379 to 2381, are closed to them. */
function fromWorkers(plugin: Plugin): Traffic[] {
  return [
    ICMP,
    ...(plugin === 'cilium' ? [] : [IP_IN_IP]),
    ports('tcp', 'all but etcd', 1, 2378),
    ports('tcp', 'all but etcd', 2382, 65535),
    ports('udp', 'any network plugin', 1, 65535),
  ];
}

const single = (protocol: string, ...numbers: number[]): Traffic[] => numbers.map((port) => ports(protocol, '', port));
const NODE_PORTS = ['tcp', 'udp'].map((protocol) => ports(protocol, '', 30000, 32767));

/** What release 0.1.0 let workers send. */
const OLDER_FROM_WORKERS: Record<Plugin, Traffic[]> = {
  cilium: [API, ICMP, ...NODE_PORTS, ...single('tcp', 10250, 4240, 4244), ...single('udp', 8472, 51871)],
  calico: [API, ICMP, IP_IN_IP, ...NODE_PORTS, ...single('tcp', 10250, 5473, 179), ...single('udp', 4789, 51820)],
  none: fromWorkers('none'),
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

function memberRules(ofWorkers: Traffic[]): InboundRule[] {
  return [...from('control-plane', EVERYTHING), ...from('load-balancer', API), ...from('worker', ...ofWorkers)];
}

export function inboundRules(cluster: Blueprint, role: SecurityGroupRole): InboundRule[] {
  if (role === 'load-balancer') return loadBalancerRules(cluster);
  if (role === 'worker') return [...from('control-plane', EVERYTHING), ...from('worker', EVERYTHING)];
  return memberRules(fromWorkers(cluster.spec.network.cni));
}

/** The members' rules as release 0.1.0 made them. */
export function olderMemberRules(cluster: Pick<Blueprint, 'spec'>): InboundRule[] {
  return memberRules(OLDER_FROM_WORKERS[cluster.spec.network.cni]);
}
