// Whether stored keys can be used. It loads no certificate library, which is slow to load.

import { createPrivateKey, createPublicKey, X509Certificate } from 'node:crypto';
import type { ClusterKeys, KeyPair, Pki } from '../protocol/machine-config';

function holds(check: () => boolean): boolean {
  try {
    return check();
  } catch {
    return false;
  }
}

/** An authority that has signed itself, with its own key. */
export function isWholeAuthority(pair: KeyPair | undefined): pair is KeyPair {
  if (!pair) return false;
  return holds(() => {
    const certificate = new X509Certificate(pair.certificate);
    return certificate.verify(certificate.publicKey) && certificate.checkPrivateKey(createPrivateKey(pair.key));
  });
}

function areWhole(keys: ClusterKeys): boolean {
  return (
    [keys.ca, keys.etcdCa, keys.frontProxyCa].every(isWholeAuthority) &&
    createPublicKey(keys.serviceAccount.key).equals(createPublicKey(keys.serviceAccount.publicKey)) &&
    Buffer.from(keys.secretsKey, 'base64').length === 32
  );
}

export function isWholePki(pki: Pki | undefined): pki is Pki {
  if (!pki) return false;
  return holds(() => areWhole(pki) && (!pki.rotation || areWhole({ ...pki, ...pki.rotation.next })));
}
