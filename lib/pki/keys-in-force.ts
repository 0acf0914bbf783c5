// Which of a cluster's keys are used and which are trusted, at each step of a rotation. Pure.
import type { KeySetting } from '../protocol/component-settings';
import type { ClusterKeys, KeyPair, Pki, SecretsKey } from '../protocol/machine-config';
import { hasReached, type RotationStep } from '../protocol/rotation';
import { sha256 } from '../sha256';

/** Each `trusted` is a bundle in PEM, with the old key first. */
export interface KeysInForce {
  /** `own` signs the members' certificates, and `signer` those that are asked of the cluster. */
  ca: { own: KeyPair; signer: KeyPair; trusted: string };
  etcdCa: { own: KeyPair; trusted: string };
  frontProxyCa: { own: KeyPair; trusted: string };
  serviceAccount: { own: Pki['serviceAccount']; publicKeys: string[] };
  trustedUserCas: string;
  /** The first encrypts. */
  secrets: [SecretsKey, ...SecretsKey[]];
}

const secretsKeyOf = ({ secretsKeyName = 'key1', secretsKey }: ClusterKeys): SecretsKey => ({
  name: secretsKeyName,
  secret: secretsKey,
});

export function keysInForce(old: Pki): KeysInForce {
  const { rotation } = old;
  const next: ClusterKeys = { ...old, ...rotation?.next };
  const from = (step: RotationStep): ClusterKeys => (rotation && hasReached(rotation, step) ? next : old);
  const [signing, serving] = [from('sign'), from('serve')];
  const both = (pem: (keys: ClusterKeys) => string): string[] => [...new Set([old, next].map(pem))];
  const bundle = (name: 'ca' | 'etcdCa' | 'frontProxyCa'): string => both((keys) => keys[name].certificate).join('');
  const others = [old, next].filter(({ secretsKey }) => secretsKey !== signing.secretsKey);
  return {
    ca: { own: serving.ca, signer: signing.ca, trusted: bundle('ca') },
    etcdCa: { own: signing.etcdCa, trusted: bundle('etcdCa') },
    frontProxyCa: { own: serving.frontProxyCa, trusted: bundle('frontProxyCa') },
    serviceAccount: { own: signing.serviceAccount, publicKeys: both((keys) => keys.serviceAccount.publicKey) },
    trustedUserCas: both((keys) => keys.userCaCertificate).join(''),
    secrets: [secretsKeyOf(signing), ...others.map(secretsKeyOf)],
  };
}

/** A hash of what each component reads at its start, so that a step restarts only those that it concerns. */
export function keyRevisions(pki: Pki): Record<KeySetting, string> {
  const { ca, etcdCa, frontProxyCa, serviceAccount, secrets } = keysInForce(pki);
  const hash = (...read: unknown[]): string => sha256(JSON.stringify(read)).slice(0, 16);
  return {
    // It reads its own certificates afresh for each connection.
    etcdKeys: hash(etcdCa.trusted),
    apiServerKeys: hash(ca.own, ca.trusted, etcdCa, frontProxyCa, serviceAccount, secrets),
    controllerManagerKeys: hash(ca, frontProxyCa.trusted, serviceAccount.own),
    schedulerKeys: hash(ca.own),
  };
}

export function keysSha256({ ca, etcdCa, frontProxyCa, serviceAccount, secretsKey }: ClusterKeys): string {
  return sha256([ca.key, etcdCa.key, frontProxyCa.key, serviceAccount.key, secretsKey].join());
}

/** The keys as they are once their rotation has dropped the old ones. */
export function settled(pki: Pki): Pki {
  const { rotation, retired, ...old } = pki;
  if (!rotation) return pki;
  return {
    ...old,
    ...rotation.next,
    retired: {
      by: rotation.id,
      keysSha256: [...(retired?.keysSha256 ?? []), keysSha256(old)],
      secretsKeys: [...(retired?.secretsKeys ?? []), ...(rotation.next.secretsKey ? [secretsKeyOf(old)] : [])],
    },
  };
}

/** The hashes of all the keys that the cluster has had, has, or is moving to. */
export const lineage = (pki: Pki): string[] => [
  ...(pki.retired?.keysSha256 ?? []),
  keysSha256(pki),
  keysSha256(settled(pki)),
];
