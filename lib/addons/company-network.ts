// The proxy and the CAs, for the built-in add-ons that call AWS or the internet. Each chart has its own names for them.
import { proxyVariables, TRUSTED_CAS_FOLDER } from '../protocol/company-network';
import { companyNetworkOf } from '../resources/compute/company-network';
import type { Blueprint } from '../resources/shared/resource';

const VOLUME = 'slipway-trusted-cas';

export interface PodValueNames {
  /** Of a list of `{name, value}`. */
  envList?: string;
  /** Of a map, where the chart has no such list. */
  envMap?: string;
  volumes: string;
  mounts: string;
}

export const EXTRA_VOLUMES = { volumes: 'extraVolumes', mounts: 'extraVolumeMounts' };

/** Empty if there is nothing to give. The CAs are the machine's own, so a pod has new ones once its machine is replaced. */
export function companyValues(
  cluster: Blueprint,
  { envList, envMap, volumes, mounts }: PodValueNames,
  more: Record<string, string> = {},
): Record<string, unknown> {
  const network = companyNetworkOf(cluster);
  const proxy = Object.entries(network.proxy ? proxyVariables(network) : {});
  const variables = Object.entries({
    ...Object.fromEntries(proxy.map(([name, value]) => [name.toUpperCase(), value])),
    // Go reads these folders beside the image's own bundle.
    ...(network.trustedCas && { SSL_CERT_DIR: `/etc/ssl/certs:${TRUSTED_CAS_FOLDER}` }),
    ...more,
  });
  return {
    ...(variables.length > 0 && envList && { [envList]: variables.map(([name, value]) => ({ name, value })) }),
    ...(variables.length > 0 && envMap && { [envMap]: Object.fromEntries(variables) }),
    ...(network.trustedCas && {
      [volumes]: [{ name: VOLUME, hostPath: { path: TRUSTED_CAS_FOLDER, type: 'DirectoryOrCreate' } }],
      [mounts]: [{ name: VOLUME, mountPath: TRUSTED_CAS_FOLDER, readOnly: true }],
    }),
  };
}
