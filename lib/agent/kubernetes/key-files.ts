// A member's keys as files. kubeadm signs with one CA and the controller manager with another, and neither takes a bundle.

import { readdir } from 'node:fs/promises';
import { keysInForce } from '../../pki/keys-in-force';
import { isWholeAuthority } from '../../pki/whole';
import type { KeyPair, Pki, SecretsKey } from '../../protocol/machine-config';
import type { AgentContext } from '../base/context';
import { NotReady } from '../base/errors';
import { paths } from '../base/paths';
import { toYaml } from './objects';

export const keyFiles = {
  trustedCas: `${paths.pki}/trusted-cas.crt`,
  trustedEtcdCas: `${paths.pki}/etcd/trusted-cas.crt`,
  trustedFrontProxyCas: `${paths.pki}/trusted-front-proxy-cas.crt`,
  signer: `${paths.pki}/signer.crt`,
  signerKey: `${paths.pki}/signer.key`,
  /** The cluster's CAs and the user CAs. Only the API server trusts those: kubelets and etcd do not. */
  clientAuthorities: `${paths.apiServerFiles}/client-ca.crt`,
  encryption: `${paths.apiServerFiles}/encryption.yaml`,
};

/** Each is `NAME.crt` with `NAME.key`, where kubeadm looks for it. */
export const KUBEADM_CAS = {
  ca: `${paths.pki}/ca`,
  etcdCa: `${paths.pki}/etcd/ca`,
  frontProxyCa: `${paths.pki}/front-proxy-ca`,
};

/** The cluster's CAs that this machine trusts. A worker signs nothing, so it has them in the usual place. */
export const trustedCasOf = ({ config }: Pick<AgentContext, 'config'>): string =>
  config.role === 'worker' ? paths.ca : keyFiles.trustedCas;

function encryptionConfiguration(keys: SecretsKey[]): string {
  return toYaml({
    apiVersion: 'apiserver.config.k8s.io/v1',
    kind: 'EncryptionConfiguration',
    resources: [{ resources: ['secrets'], providers: [{ secretbox: { keys } }] }],
  });
}

/** By path. What is trusted comes before what is used. */
export function keyFilesOf(pki: Pki): Record<string, string> {
  const keys = keysInForce(pki);
  const authorities = (['ca', 'etcdCa', 'frontProxyCa'] as const).flatMap((name) => [
    [`${KUBEADM_CAS[name]}.crt`, keys[name].own.certificate],
    [`${KUBEADM_CAS[name]}.key`, keys[name].own.key],
  ]);
  return {
    [keyFiles.trustedCas]: keys.ca.trusted,
    [keyFiles.trustedEtcdCas]: keys.etcdCa.trusted,
    [keyFiles.trustedFrontProxyCas]: keys.frontProxyCa.trusted,
    [keyFiles.clientAuthorities]: `${keys.ca.trusted.trim()}\n${keys.trustedUserCas.trim()}\n`,
    [`${paths.pki}/sa.pub`]: keys.serviceAccount.publicKeys.join(''),
    ...Object.fromEntries(authorities),
    [keyFiles.signer]: keys.ca.signer.certificate,
    [keyFiles.signerKey]: keys.ca.signer.key,
    [`${paths.pki}/sa.key`]: keys.serviceAccount.own.key,
    [keyFiles.encryption]: encryptionConfiguration(keys.secrets),
  };
}

/** The paths of all keys and certificates in kubeadm's folder. */
export async function listPki({ files }: Pick<AgentContext, 'files'>): Promise<string[]> {
  const names = await readdir(files.path(paths.pki), { recursive: true });
  return names.flatMap((name) => (/\.(crt|key|pub)$/.test(name) ? `${paths.pki}/${name}` : [])).sort();
}

export const certificatesIn = (bundle: string): string[] =>
  bundle.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];

/** The CA that signs what is asked of the cluster. */
export async function readSigner({ files }: AgentContext): Promise<KeyPair> {
  const signer = { certificate: await files.text(keyFiles.signer), key: await files.text(keyFiles.signerKey) };
  if (isWholeAuthority(signer)) return signer;
  throw new NotReady("the cluster's CA is being replaced");
}
