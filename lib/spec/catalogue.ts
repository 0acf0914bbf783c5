// What a spec can know of the add-ons that need only a name. lib/addons has their charts.
import type { AddonSpec, ClusterSpec, ServiceAccount } from './schema';
import { EBS_CSI_ADDON } from './values/terms';

export const LOAD_BALANCER_ADDON = 'aws-load-balancer-controller';
export const CERT_MANAGER_ADDON = 'cert-manager';
export const EXTERNAL_DNS_ADDON = 'external-dns';

export const CATALOGUE_NAMES: readonly string[] = [
  EBS_CSI_ADDON,
  'metrics-server',
  'cluster-autoscaler',
  'dashboard',
  'gateway',
  LOAD_BALANCER_ADDON,
  CERT_MANAGER_ADDON,
  EXTERNAL_DNS_ADDON,
];

export type AccountName = Pick<ServiceAccount, 'namespace' | 'name'>;

/** The service accounts of the entries that get an IAM role of their own. */
export const ADDON_ACCOUNTS = {
  [LOAD_BALANCER_ADDON]: { namespace: 'kube-system', name: LOAD_BALANCER_ADDON },
  [CERT_MANAGER_ADDON]: { namespace: 'cert-manager', name: CERT_MANAGER_ADDON },
  [EXTERNAL_DNS_ADDON]: { namespace: 'kube-system', name: EXTERNAL_DNS_ADDON },
} satisfies Record<string, AccountName>;

export type AddonWithRole = keyof typeof ADDON_ACCOUNTS;

export const isSameAccount = (a: AccountName, b: AccountName): boolean =>
  a.namespace === b.namespace && a.name === b.name;

/** An add-on may have an entry's name, and bring its own manifest or chart. */
export const isFromCatalogue = ({ manifest, chart }: Pick<AddonSpec, 'manifest' | 'chart'>): boolean =>
  !manifest && !chart;

export function usesEntry({ addons }: Pick<ClusterSpec, 'addons'>, name: string): boolean {
  return addons.some((addon) => addon.name === name && addon.enabled && isFromCatalogue(addon));
}

export function entriesWithRoles(spec: Pick<ClusterSpec, 'addons'>): AddonWithRole[] {
  return (Object.keys(ADDON_ACCOUNTS) as AddonWithRole[]).filter((name) => usesEntry(spec, name));
}
