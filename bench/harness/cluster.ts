// The cluster that is timed: three members, three workers, three NAT gateways, a load balancer and a DNS record.
import type { Shape } from './shape';

export const NAME = 'bench';
export const DOMAIN = 'example.com';
export const WORKERS = 3;

const zones = ['us-east-1a', 'us-east-1b', 'us-east-1c'];

export const SHAPE: Shape = {
  zones,
  members: zones.map((zone, index) => ({ name: `control-plane-${index + 1}`, zone })),
  workerGroup: 'default',
};

export function clusterSpec(name = NAME, workers = WORKERS, apiServerArgs: Record<string, string> = {}): object {
  return {
    metadata: { name },
    spec: {
      network: { zones, egress: 'nat' },
      dns: { provider: 'route53', zone: DOMAIN },
      api: { extraArgs: apiServerArgs },
      controlPlane: { count: SHAPE.members.length },
      workers: [{ name: SHAPE.workerGroup, min: workers, max: workers, rollingUpdate: { maxSurge: WORKERS } }],
    },
  };
}
