// Imports no AWS client, so that the API can use it.
import { API_PORT } from '../../protocol/machine-config';
import type { ClusterRecord } from '../../store/table/records';

export { API_PORT };

export type Scheme = 'public' | 'internal';

export function schemesOf(spec: ClusterRecord['spec']): Scheme[] {
  return spec.api.loadBalancer === 'both' ? ['public', 'internal'] : [spec.api.loadBalancer];
}

/** The load balancer that people use, and that the DNS name points to. */
export function frontScheme(spec: ClusterRecord['spec']): Scheme {
  return spec.api.loadBalancer === 'internal' ? 'internal' : 'public';
}

export interface Endpoints {
  /** The URL for people: the DNS name, or without one the load balancer's. */
  endpoint?: string;
  loadBalancerEndpoint?: string;
}

/** Both are absent until the load balancer exists. */
export function endpointsOf({ spec, resolved, state }: Pick<ClusterRecord, 'spec' | 'resolved' | 'state'>): Endpoints {
  const host = state[`load-balancer/${frontScheme(spec)}`]?.dnsName;
  if (!host) return {};
  return {
    endpoint: `https://${resolved?.dns?.name ?? host}:${API_PORT}`,
    loadBalancerEndpoint: `https://${host}:${API_PORT}`,
  };
}
