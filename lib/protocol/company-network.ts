// What machines are told of a company's network. None of it is secret.
import type { Registry } from '../spec/schema';

export interface CompanyNetwork {
  /** The proxy's URL. */
  proxy?: string;
  /** With commas between. It includes the cluster's own names and ranges. */
  noProxy?: string;
  /** The SHA-256 of each file of CA certificates, which names it in the bucket. */
  trustedCas?: string[];
  registries?: Registry[];
}

/** The boot script puts the company's CAs here, in one file. */
export const TRUSTED_CAS_FOLDER = '/etc/slipway/trusted-cas';
export const TRUSTED_CAS_FILE = `${TRUSTED_CAS_FOLDER}/company.crt`;

/** In lower case, which is the only one that every program on a machine reads. Empty values mean no proxy. */
export function proxyVariables({ proxy = '', noProxy = '' }: CompanyNetwork): Record<string, string> {
  return { http_proxy: proxy, https_proxy: proxy, no_proxy: noProxy };
}

/** For the boot script, the agent and all that they run. */
export function companyEnvironment(network: CompanyNetwork): Record<string, string> {
  return {
    ...(network.proxy && { ...proxyVariables(network), SLIPWAY_PROXIED: 'true' }),
    ...(network.trustedCas && { NODE_EXTRA_CA_CERTS: TRUSTED_CAS_FILE }),
  };
}
