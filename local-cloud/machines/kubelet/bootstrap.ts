// TLS bootstrap: a certificate request, which the real controller manager approves and signs.
import 'reflect-metadata';
import { KeyObject, webcrypto } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { Pkcs10CertificateRequestGenerator } from '@peculiar/x509';
import { stringify } from 'yaml';
import { Files } from '../../../lib/agent/base/files';
import { paths } from '../../../lib/agent/base/paths';
import type { Access, Api } from './api';
import type { Metadata } from './objects';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const REQUESTS = '/apis/certificates.k8s.io/v1/certificatesigningrequests';
const PATIENCE_MS = 90_000;

interface SigningRequest {
  metadata: Metadata;
  status?: { certificate?: string };
}

export async function requestCertificate(api: Api, nodeName: string): Promise<string> {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const name = `O=system:nodes, CN=system:node:${nodeName}`;
  const request = await Pkcs10CertificateRequestGenerator.create({ name, keys, signingAlgorithm: ALGORITHM });
  const { metadata } = await api.call<SigningRequest>('POST', REQUESTS, {
    metadata: { generateName: 'csr-' },
    spec: {
      request: Buffer.from(request.toString('pem')).toString('base64'),
      signerName: 'kubernetes.io/kube-apiserver-client-kubelet',
      usages: ['digital signature', 'client auth'],
    },
  });
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await delay(500)) {
    const { status } = await api.call<SigningRequest>('GET', `${REQUESTS}/${metadata.name}`);
    if (!status?.certificate) continue;
    const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' });
    return `${Buffer.from(status.certificate, 'base64')}${key}`;
  }
  throw new Error(`The certificate request ${metadata.name} was not signed.`);
}

export function keepCertificate(certificateAndKey: string): Promise<void> {
  return new Files('/').write(paths.kubeletCertificate, certificateAndKey);
}

export function writeKubeconfig({ server, ca }: Access): Promise<void> {
  const user = { 'client-certificate': paths.kubeletCertificate, 'client-key': paths.kubeletCertificate };
  const cluster = { server, 'certificate-authority-data': Buffer.from(ca).toString('base64') };
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'default', cluster }],
    users: [{ name: 'default', user }],
    contexts: [{ name: 'default', context: { cluster: 'default', user: 'default' } }],
    'current-context': 'default',
  };
  return new Files('/').write(paths.kubeletKubeconfig, stringify(kubeconfig));
}
