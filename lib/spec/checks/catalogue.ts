// What the catalogue's entries need of the rest of a spec.
import {
  ADDON_ACCOUNTS,
  CERT_MANAGER_ADDON,
  EXTERNAL_DNS_ADDON,
  isFromCatalogue,
  isSameAccount,
  LOAD_BALANCER_ADDON,
} from '../catalogue';
import type { Finding, Path } from '../problems';
import type { AddonSpec, ClusterSpec } from '../schema';
import { namedZones } from '../subnets';
import { isMapping } from '../values/mapping';
import { EBS_CSI_ADDON } from '../values/terms';
import { valueAt } from './issues';
import { finding } from './shared';

const FINDS_BY = 'a delete finds what the add-on made by it';
const ROLE_TRUSTS = "the add-on's role goes by it. Give the account more rights in spec.iam.serviceAccounts";
const ACCOUNT = { 'serviceAccount.name': ROLE_TRUSTS, 'serviceAccount.create': ROLE_TRUSTS };

/** By entry: the values that must stay Slipway's, and why. */
const FIXED_VALUES: Record<string, Record<string, string>> = {
  [EBS_CSI_ADDON]: { 'controller.k8sTagClusterId': FINDS_BY },
  [LOAD_BALANCER_ADDON]: { ...ACCOUNT, clusterName: FINDS_BY },
  [CERT_MANAGER_ADDON]: { ...ACCOUNT, namespace: ROLE_TRUSTS },
  [EXTERNAL_DNS_ADDON]: {
    ...ACCOUNT,
    namespaceOverride: ROLE_TRUSTS,
    registry: FINDS_BY,
    txtOwnerId: FINDS_BY,
    txtPrefix: FINDS_BY,
    txtSuffix: FINDS_BY,
  },
};

function* fixedValueFindings(at: Path, { name, values }: AddonSpec): Iterable<Finding> {
  const fixed = Object.hasOwn(FIXED_VALUES, name) ? FIXED_VALUES[name] : undefined;
  for (const [dotted, reason] of Object.entries(fixed ?? {})) {
    const path = dotted.split('.');
    // Anything but a map in the place of its section takes it away too.
    const section = valueAt(values, path.slice(0, -1));
    if (section !== undefined && (!isMapping(section) || valueAt(values, path) !== undefined))
      yield finding([...at, 'values', ...path], `cannot be changed: ${reason}`);
  }
}

function reachesOtherZones({ iam }: ClusterSpec, { values }: AddonSpec): boolean {
  return (
    Boolean(values?.provider) ||
    iam.serviceAccounts.some((each) => isSameAccount(each, ADDON_ACCOUNTS[EXTERNAL_DNS_ADDON]))
  );
}

function* externalDnsFindings(spec: ClusterSpec, at: Path, addon: AddonSpec): Iterable<Finding> {
  const extraArgs = addon.values?.extraArgs;
  const flags = Array.isArray(extraArgs) ? extraArgs : Object.keys(extraArgs ?? {});
  for (const flag of flags.map(String).filter((each) => /^(?:--)?(?:txt-(?!cache)|registry\b)/.test(each))) {
    yield finding([...at, 'values', 'extraArgs'], `${flag.split('=')[0]} cannot be changed: ${FINDS_BY}`);
  }
  if (spec.dns.provider === 'route53' || reachesOtherZones(spec, addon)) return;
  yield finding(
    [...at, 'name'],
    "external-dns keeps its records in the cluster's hosted zone: set spec.dns.provider to route53. For other zones, give kube-system/external-dns its rights in spec.iam.serviceAccounts",
    ['dns'],
    ['iam'],
  );
}

function entriesOf({ addons }: ClusterSpec): [Path, AddonSpec][] {
  return addons.flatMap((addon, index): [Path, AddonSpec][] =>
    addon.enabled && isFromCatalogue(addon) ? [[['addons', index], addon]] : [],
  );
}

export function* catalogueFindings(spec: ClusterSpec): Iterable<Finding> {
  for (const [at, addon] of entriesOf(spec)) {
    yield* fixedValueFindings(at, addon);
    if (addon.name === EXTERNAL_DNS_ADDON) yield* externalDnsFindings(spec, at, addon);
  }
}

export function catalogueWarnings(spec: ClusterSpec): Finding[] {
  const zones = namedZones(spec).length || spec.network.subnetIds?.length || spec.controlPlane.count;
  const oneZone =
    'an Application Load Balancer needs subnets in two zones, and the cluster has one: see spec.network.zones';
  const leftBehind =
    "a delete removes external-dns's records only from the zone of spec.dns: those in any other zone are yours to remove";
  return entriesOf(spec).flatMap(([at, addon]) => {
    if (addon.name === LOAD_BALANCER_ADDON && zones < 2) return finding([...at, 'name'], oneZone);
    if (addon.name === EXTERNAL_DNS_ADDON && reachesOtherZones(spec, addon))
      return finding([...at, 'name'], leftBehind);
    return [];
  });
}
