import 'reflect-metadata';
import { execFileSync } from 'node:child_process';
import { createPublicKey, generateKeyPairSync, sign, verify, webcrypto, X509Certificate } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as x509 from '@peculiar/x509';
import { newServerCertificate, signClientCertificate, UnusableKey } from '../../lib/pki/certificates';
import { newPki, newUserCa } from '../../lib/pki/cluster-pki';
import { discoveryDocument, jwks } from '../../lib/pki/issuer';
import type { KeyPair, Pki } from '../../lib/protocol/machine-config';
import { ensureKubernetes } from '../../local-cloud/tools';

const spki = { type: 'spki', format: 'pem' } as const;
const caller = generateKeyPairSync('ec', { namedCurve: 'P-256' });
const request = { publicKey: caller.publicKey.export(spki).toString(), user: 'ann', groups: [], seconds: 900 };
let userCa: KeyPair;
let pki: Pki;

beforeAll(async () => {
  userCa = await newUserCa();
  pki = await newPki(userCa.certificate);
});

test('kubeadm keeps the CAs and the service-account key, and signs its certificates with them', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-pki-'));
  try {
    mkdirSync(join(folder, 'etcd'));
    const pairs = { ca: pki.ca, 'etcd/ca': pki.etcdCa, 'front-proxy-ca': pki.frontProxyCa };
    for (const [name, pair] of Object.entries(pairs)) {
      writeFileSync(join(folder, `${name}.crt`), pair.certificate);
      writeFileSync(join(folder, `${name}.key`), pair.key);
    }
    writeFileSync(join(folder, 'sa.key'), pki.serviceAccount.key);
    writeFileSync(join(folder, 'sa.pub'), pki.serviceAccount.publicKey);
    const flags = [`--cert-dir=${folder}`, '--kubernetes-version=1.34.3', '--apiserver-advertise-address=10.0.0.5'];
    const kubeadm = join(await ensureKubernetes(), 'kubeadm');
    execFileSync(kubeadm, ['init', 'phase', 'certs', 'all', ...flags], { stdio: 'pipe' });

    const signed = { apiserver: pki.ca, 'etcd/peer': pki.etcdCa, 'front-proxy-client': pki.frontProxyCa };
    for (const [name, ca] of Object.entries(signed)) {
      const leaf = new X509Certificate(readFileSync(join(folder, `${name}.crt`)));
      expect(leaf.verify(new X509Certificate(ca.certificate).publicKey)).toBe(true);
    }
    expect(readFileSync(join(folder, 'sa.key'), 'utf8')).toBe(pki.serviceAccount.key);
  } finally {
    rmSync(folder, { recursive: true });
  }
});

test("a client certificate holds the caller's key, the given names as they are, and a short life", async () => {
  const now = new Date('2030-01-01T00:00:00Z');
  const names = { user: 'arn:aws:iam::1:role/a+b,O=system:masters', groups: ['#0102', 'dev'] };
  const { certificate, expiresAt } = await signClientCertificate(userCa, { ...request, ...names, now });
  const parsed = new X509Certificate(certificate);
  expect(parsed.verify(new X509Certificate(userCa.certificate).publicKey)).toBe(true);
  expect(parsed.checkPrivateKey(caller.privateKey)).toBe(true);
  expect({ ...parsed.toLegacyObject().subject }).toEqual({ CN: names.user, O: names.groups });
  expect([parsed.ca, ...parsed.keyUsage]).toEqual([false, x509.ExtendedKeyUsage.clientAuth]);
  expect(expiresAt.toISOString()).toBe('2030-01-01T00:15:00.000Z');
});

test('of a certificate request only the key is used, never the names that it asks for', async () => {
  const signingAlgorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(signingAlgorithm, false, ['sign', 'verify']);
  const csr = await x509.Pkcs10CertificateRequestGenerator.create({ name: 'O=system:masters', keys, signingAlgorithm });
  const { certificate } = await signClientCertificate(userCa, { ...request, publicKey: csr.toString('pem') });
  expect(new X509Certificate(certificate).subject).toBe('CN=ann');
});

test.each([
  ['text', () => 'hello', /neither a public key/],
  ['a private key', () => caller.privateKey.export({ type: 'pkcs8', format: 'pem' }), /private key/],
  ['a weak key', () => generateKeyPairSync('rsa', { modulusLength: 1024 }).publicKey.export(spki), /2048/],
])('%s is not signed', async (_what, publicKey, message) => {
  const signing = signClientCertificate(userCa, { ...request, publicKey: publicKey().toString() });
  await expect(signing).rejects.toThrow(UnusableKey);
  await expect(signing).rejects.toThrow(message);
});

test('a server certificate names its hosts and addresses', async () => {
  const parsed = new X509Certificate((await newServerCertificate(pki.ca, ['a.test', '127.0.0.1'], 60)).certificate);
  expect([parsed.checkHost('a.test'), parsed.checkIP('127.0.0.1')]).toEqual(['a.test', '127.0.0.1']);
});

test('the published key verifies what the service-account key signs, and has no private part', () => {
  const [key] = jwks(pki.serviceAccount.publicKey).keys;
  const data = Buffer.from('token');
  const published = createPublicKey({ key, format: 'jwk' });
  expect(verify('sha256', data, published, sign('sha256', data, pki.serviceAccount.key))).toBe(true);
  expect(Object.keys(key).sort()).toEqual(['alg', 'e', 'kid', 'kty', 'n', 'use']);
  expect(discoveryDocument('https://i.test/a').jwks_uri).toBe('https://i.test/a/openid/v1/jwks');
});
