import 'reflect-metadata';
import {
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  type KeyObject,
  randomBytes,
  webcrypto,
} from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';
import type { KeyPair } from '../protocol/machine-config';

// Elliptic-curve keys take a millisecond to make, where RSA takes up to a second of a small Lambda's CPU.
const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const AUTHORITY_SECONDS = 10 * 365 * 86_400;
export const NODE_SECONDS = 365 * 86_400;
/** A certificate is valid from a little before it is made, for machines whose clocks are behind. */
const BACKDATE_SECONDS = 300;
const MIN_RSA_BITS = 2048;

/** The caller's public key or certificate request cannot be used. */
export class UnusableKey extends Error {
  override readonly name: string = 'UnusableKey';
}

export interface Issued {
  /** PEM. */
  certificate: string;
  expiresAt: Date;
}

export interface ClientRequest {
  /** A public key or a certificate request, in PEM. Of a request, only the key is used. */
  publicKey: string;
  user: string;
  groups: string[];
  seconds: number;
  now?: Date;
}

export async function newAuthority(commonName: string, now: Date = new Date()): Promise<KeyPair> {
  const { publicKey, key } = newKey();
  const name = distinguishedName(commonName, []);
  const { digitalSignature, keyCertSign, cRLSign } = x509.KeyUsageFlags;
  const certificate = await x509.X509CertificateGenerator.create({
    ...validity(now, AUTHORITY_SECONDS),
    serialNumber: serialNumber(),
    subject: name,
    issuer: name,
    publicKey: libraryKey(publicKey),
    signingKey: await signingKey(key),
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(digitalSignature | keyCertSign | cRLSign, true),
      await x509.SubjectKeyIdentifierExtension.create(libraryKey(publicKey)),
    ],
  });
  return { certificate: `${certificate.toString('pem')}\n`, key };
}

/** Kubernetes reads the user from the common name, and a group from each organisation. */
export async function signClientCertificate(authority: KeyPair, request: ClientRequest): Promise<Issued> {
  return issue(authority, {
    ...validity(request.now ?? new Date(), request.seconds),
    subject: distinguishedName(request.user, request.groups),
    publicKey: await readPublicKey(request.publicKey),
    extensions: [new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.clientAuth])],
  });
}

function newKey(): { publicKey: KeyObject; key: string } {
  const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: ALGORITHM.namedCurve });
  return { publicKey, key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString() };
}

async function signServer(authority: KeyPair, publicKey: KeyObject, names: string[], seconds: number): Promise<string> {
  const { certificate } = await issue(authority, {
    ...validity(new Date(), seconds),
    subject: distinguishedName(names[0] ?? 'server', []),
    publicKey,
    extensions: [
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension(
        names.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value }) as const),
      ),
    ],
  });
  return certificate;
}

/** A new key, with a certificate for these DNS names and addresses. */
export async function newServerCertificate(authority: KeyPair, names: string[], seconds: number): Promise<KeyPair> {
  const { publicKey, key } = newKey();
  return { certificate: await signServer(authority, publicKey, names, seconds), key };
}

/** A new key, with a certificate request. */
export async function newRequest(commonName: string): Promise<{ key: string; request: string }> {
  const { publicKey, key } = newKey();
  const request = await x509.Pkcs10CertificateRequestGenerator.create({
    name: distinguishedName(commonName, []),
    keys: { publicKey: await libraryKey(publicKey).export(), privateKey: await signingKey(key) },
    signingAlgorithm: ALGORITHM,
  });
  return { key, request: request.toString('pem') };
}

/** A kubelet's two certificates, for the key of a request. They last a year, like kubeadm's. */
export async function signNodeCertificates(
  authority: KeyPair,
  request: string,
  { name, address }: { name: string; address: string },
): Promise<{ client: string; server: string }> {
  const identity = { user: `system:node:${name}`, groups: ['system:nodes'], seconds: NODE_SECONDS };
  return {
    client: (await signClientCertificate(authority, { ...identity, publicKey: request })).certificate,
    server: await signServer(authority, await readPublicKey(request), [name, address], NODE_SECONDS),
  };
}

interface Leaf {
  subject: x509.Name;
  publicKey: KeyObject;
  notBefore: Date;
  notAfter: Date;
  extensions: x509.Extension[];
}

async function issue(authority: KeyPair, leaf: Leaf): Promise<Issued> {
  const issuer = new x509.X509Certificate(authority.certificate);
  const certificate = await x509.X509CertificateGenerator.create({
    ...leaf,
    serialNumber: serialNumber(),
    issuer: issuer.subjectName,
    publicKey: libraryKey(leaf.publicKey),
    signingKey: await signingKey(authority.key),
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      await x509.AuthorityKeyIdentifierExtension.create(issuer.publicKey),
      ...leaf.extensions,
    ],
  });
  return { certificate: `${certificate.toString('pem')}\n`, expiresAt: certificate.notAfter };
}

async function readPublicKey(pem: string): Promise<KeyObject> {
  let key: KeyObject;
  try {
    key = pem.includes('CERTIFICATE REQUEST-----') ? await keyOfRequest(pem) : keyOfPem(pem);
  } catch (cause) {
    if (cause instanceof UnusableKey) throw cause;
    throw new UnusableKey('This is neither a public key nor a certificate request in PEM.', { cause });
  }
  const { modulusLength = 0, namedCurve = '' } = key.asymmetricKeyDetails ?? {};
  const strongRsa = key.asymmetricKeyType === 'rsa' && modulusLength >= MIN_RSA_BITS;
  if (strongRsa || key.asymmetricKeyType === 'ed25519' || ['prime256v1', 'secp384r1'].includes(namedCurve)) return key;
  throw new UnusableKey(`The key must be P-256, P-384, Ed25519, or RSA of at least ${MIN_RSA_BITS} bits.`);
}

function keyOfPem(pem: string): KeyObject {
  // Node.js would derive the public key without a word.
  if (pem.includes('PRIVATE KEY-----')) throw new UnusableKey('This is a private key. Send only its public half.');
  return createPublicKey(pem);
}

async function keyOfRequest(pem: string): Promise<KeyObject> {
  const request = new x509.Pkcs10CertificateRequest(pem);
  if (!(await request.verify())) throw new UnusableKey("The certificate request's signature does not match its key.");
  return createPublicKey({ key: Buffer.from(request.publicKey.rawData), type: 'spki', format: 'der' });
}

/** Values are typed, or the library would read one that starts with `#` as hexadecimal. */
function distinguishedName(commonName: string, organisations: string[]): x509.Name {
  return new x509.Name([
    ...organisations.map((utf8String) => ({ O: [{ utf8String }] })),
    { CN: [{ utf8String: commonName }] },
  ]);
}

function validity(now: Date, seconds: number): { notBefore: Date; notAfter: Date } {
  return {
    notBefore: new Date(now.getTime() - BACKDATE_SECONDS * 1000),
    notAfter: new Date(now.getTime() + seconds * 1000),
  };
}

/** The first byte keeps the number positive and its encoding minimal, as Go's parser demands. */
function serialNumber(): string {
  return `01${randomBytes(15).toString('hex')}`;
}

function libraryKey(key: KeyObject): x509.PublicKey {
  return new x509.PublicKey(new Uint8Array(key.export({ type: 'spki', format: 'der' })));
}

function signingKey(pem: string): Promise<webcrypto.CryptoKey> {
  const der = createPrivateKey(pem).export({ type: 'pkcs8', format: 'der' });
  return webcrypto.subtle.importKey('pkcs8', der, ALGORITHM, false, ['sign']);
}
