// The controller manager and the scheduler do their work only while they lead, so some settings fail only then.
import type { Component } from '../../protocol/component-settings';
import type { AgentContext } from '../base/context';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases';
/** A leader renews its lease every 2 seconds, and one whose settings are wrong exits as it starts its work. */
const STEADY_MS = 6_000;

interface Lease {
  holderIdentity?: string;
  renewTime?: string;
  leaseDurationSeconds?: number;
}

async function readLease({ kubectl }: AgentContext, component: Component): Promise<Lease> {
  return kubectl(['get', `--raw=${LEASES}/${component}`, '--request-timeout=5s']).then(
    (text) => (JSON.parse(text) as { spec: Lease }).spec,
    () => ({}),
  );
}

export async function hasLeader(agent: AgentContext, component: Component): Promise<boolean> {
  if (component === 'etcd' || component === 'kube-apiserver') return false;
  const { holderIdentity, renewTime = '', leaseDurationSeconds = 0 } = await readLease(agent, component);
  return Boolean(holderIdentity) && Date.now() - Date.parse(renewTime) < leaseDurationSeconds * 1000;
}

/** Gives a check to poll. It passes once one leader, on any member, has been seen to keep its lease for a while. */
export function watchForSteadyLeader(agent: AgentContext, component: Component): () => Promise<boolean> {
  let first: Lease = {};
  return async () => {
    const lease = await readLease(agent, component);
    if (!lease.holderIdentity) return false;
    if (lease.holderIdentity !== first.holderIdentity) first = lease;
    return Date.parse(lease.renewTime ?? '') - Date.parse(first.renewTime ?? '') >= STEADY_MS;
  };
}
