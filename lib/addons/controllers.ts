// The catalogue's controllers that run on workers, each with an IAM role of its own.
import type { Addon } from '../protocol/commands';
import { ROLE_ANNOTATION } from '../protocol/pod-identity';
import { podAccounts } from '../resources/identity/pod-accounts';
import { roleArnOf } from '../resources/identity/service-account-role';
import { MARK_PREFIX } from '../resources/kubernetes/dns-records';
import { vpcRef } from '../resources/network/refs';
import { knownValue } from '../resources/shared/refs';
import type { Blueprint, ReadContext } from '../resources/shared/resource';
import {
  ADDON_ACCOUNTS,
  type AddonWithRole,
  CERT_MANAGER_ADDON,
  EXTERNAL_DNS_ADDON,
  isSameAccount,
  LOAD_BALANCER_ADDON,
} from '../spec/catalogue';
import { CHARTS, chartAddon } from './charts';
import { companyValues, EXTRA_VOLUMES } from './company-network';

type Described = Pick<ReadContext, 'cluster' | 'state'>;

/** A pod gets its role as it is made, so the annotation on the pod makes new ones when the role changes. */
function accountValues(cluster: Blueprint, entry: AddonWithRole): Record<string, unknown> {
  const { name } = ADDON_ACCOUNTS[entry];
  const account = podAccounts(cluster).find((each) => isSameAccount(each, ADDON_ACCOUNTS[entry]));
  if (!account) return { serviceAccount: { name } };
  const arn = roleArnOf(cluster, account);
  return {
    serviceAccount: { name, annotations: { [ROLE_ANNOTATION]: arn } },
    podAnnotations: { 'slipway.io/role': arn },
  };
}

export function loadBalancerController(context: Described): Addon[] {
  const { cluster } = context;
  return [
    chartAddon(LOAD_BALANCER_ADDON, CHARTS.loadBalancerController, {
      // Its rights, and a delete's search for what it made, go by this name.
      clusterName: cluster.id,
      // It would ask the instance metadata for these, which pods cannot reach.
      region: cluster.stack.region,
      vpcId: knownValue(context, vpcRef(cluster)),
      // That webhook would take every new Service from the cloud controller, and refuse them all while no pod answers it.
      enableServiceMutatorWebhook: false,
      // Otherwise each upgrade makes a new CA, which the running pods' certificate does not match.
      keepTLSSecret: true,
      ...accountValues(cluster, LOAD_BALANCER_ADDON),
      ...companyValues(cluster, { envMap: 'env', ...EXTRA_VOLUMES }),
    }),
  ];
}

export function certManager({ cluster }: Described): Addon[] {
  return [
    chartAddon(CERT_MANAGER_ADDON, CHARTS.certManager, {
      // Deleting the definitions would delete every Certificate and Issuer.
      crds: { enabled: true, keep: true },
      // It fails the release if no worker is ready in time. A later add-on that needs the webhook waits for it anyway.
      startupapicheck: { enabled: false },
      ...accountValues(cluster, CERT_MANAGER_ADDON),
      ...companyValues(cluster, { envList: 'extraEnv', volumes: 'volumes', mounts: 'volumeMounts' }),
    }),
  ];
}

export function externalDns({ cluster }: Described): Addon[] {
  const zoneId = cluster.resolved.dns?.zoneId;
  // As a variable, so that the user's `extraArgs` may be a list or a map.
  const filter: Record<string, string> = zoneId ? { EXTERNAL_DNS_ZONE_ID_FILTER: zoneId } : {};
  return [
    chartAddon(EXTERNAL_DNS_ADDON, CHARTS.externalDns, {
      // A record goes with its Service or Ingress.
      policy: 'sync',
      txtOwnerId: cluster.id,
      txtPrefix: MARK_PREFIX,
      ...accountValues(cluster, EXTERNAL_DNS_ADDON),
      ...companyValues(cluster, { envList: 'env', ...EXTRA_VOLUMES }, filter),
    }),
  ];
}
