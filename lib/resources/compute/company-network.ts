// What the spec says of the company's network, as machines and add-ons get it. Pure.
import { agentCan } from '../../protocol/agent-features';
import type { CompanyNetwork } from '../../protocol/company-network';
import { uploadedSha256 } from '../../spec/files';
import type { Blueprint } from '../shared/resource';

const OWN_ADDRESSES = ['localhost', '127.0.0.1', '169.254.169.254'];
const OWN_DOMAINS = ['.svc', '.cluster.local', '.slipway.internal', '.ec2.internal', '.compute.internal'];

/** Programs disagree on whether a name stands for those below it, and a leading dot for the name itself. */
function bothSpellings(entry: string): string[] {
  const bare = entry.toLowerCase().replace(/^\*?\./, '');
  return /^[\d./]+$/.test(bare) ? [bare] : [bare, `.${bare}`];
}

export function noProxyOf({
  spec: { network },
  resolved,
}: {
  spec: Blueprint['spec'];
  resolved: { cidrs: string[] };
}): string[] {
  const ranges = [...resolved.cidrs, network.podCidr, network.serviceCidr];
  const given = network.proxy?.noProxy.flatMap(bothSpellings) ?? [];
  return [...new Set([...OWN_ADDRESSES, ...OWN_DOMAINS, ...ranges, ...given])];
}

/** Empty until the cluster has an agent that knows of it. */
export function companyNetworkOf(cluster: Pick<Blueprint, 'spec' | 'resolved'>): CompanyNetwork {
  if (!agentCan(cluster, 'company-network')) return {};
  const { network, trustedCas = [], registries = [] } = cluster.spec;
  // Sorted, so that another order in the spec replaces no machine.
  const files = [...new Set(trustedCas.flatMap((each) => uploadedSha256(each) ?? []))].sort();
  return {
    ...(network.proxy && { proxy: network.proxy.url, noProxy: noProxyOf(cluster).sort().join() }),
    ...(files.length > 0 && { trustedCas: files }),
    ...(registries.length > 0 && { registries: registries.toSorted((a, b) => (a.host < b.host ? -1 : 1)) }),
  };
}
