import { generateKeyPair, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import type { KeyPair, Pki } from '../protocol/machine-config';
import { newAuthority } from './certificates';

/** Signs people's certificates. Its key stays apart from `Pki`, which machines read. */
export function newUserCa(): Promise<KeyPair> {
  return newAuthority('slipway-users');
}

/** The common names are those that kubeadm gives its own CAs. */
export async function newPki(userCaCertificate: string): Promise<Pki> {
  const [ca, etcdCa, frontProxyCa, serviceAccount] = await Promise.all([
    newAuthority('kubernetes'),
    newAuthority('etcd-ca'),
    newAuthority('front-proxy-ca'),
    newServiceAccountKey(),
  ]);
  const secretsKey = randomBytes(32).toString('base64');
  return { formatVersion: 1, ca, etcdCa, frontProxyCa, serviceAccount, userCaCertificate, secretsKey };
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
