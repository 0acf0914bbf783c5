import { generateKeyPair, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import type { ClusterKeys, KeyPair, Pki } from '../protocol/machine-config';
import type { KeyName } from '../protocol/rotation';
import { newAuthority } from './certificates';

/** Signs people's certificates. Its key stays apart from `Pki`, which machines read. */
export function newUserCa(): Promise<KeyPair> {
  return newAuthority('slipway-users');
}

/** The common names are those that kubeadm gives its own CAs. */
async function newAuthorities(): Promise<Pick<Pki, 'ca' | 'etcdCa' | 'frontProxyCa'>> {
  const [ca, etcdCa, frontProxyCa] = await Promise.all([
    newAuthority('kubernetes'),
    newAuthority('etcd-ca'),
    newAuthority('front-proxy-ca'),
  ]);
  return { ca, etcdCa, frontProxyCa };
}

const newSecretsKey = (): string => randomBytes(32).toString('base64');

export async function newPki(userCaCertificate: string): Promise<Pki> {
  const [authorities, serviceAccount] = await Promise.all([newAuthorities(), newServiceAccountKey()]);
  return { formatVersion: 1, ...authorities, serviceAccount, userCaCertificate, secretsKey: newSecretsKey() };
}

/** For a rotation. The user CA is made apart. */
export async function newKeys(names: KeyName[]): Promise<Partial<ClusterKeys>> {
  return {
    ...(names.includes('ca') && (await newAuthorities())),
    ...(names.includes('service-account') && { serviceAccount: await newServiceAccountKey() }),
    ...(names.includes('secrets') && {
      secretsKey: newSecretsKey(),
      secretsKeyName: `key-${randomBytes(6).toString('hex')}`,
    }),
  };
}

/** RSA, because RS256 is the one algorithm that every verifier of OpenID Connect tokens must support. */
async function newServiceAccountKey(): Promise<Pki['serviceAccount']> {
  const { publicKey, privateKey } = await promisify(generateKeyPair)('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
  });
  return { publicKey, key: privateKey };
}
