// Every kind of credential that a cluster gives out, and whether the real API server and the real etcd take it.
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { createLocalJWKSet, decodeJwt, jwtVerify } from 'jose';
import { parse } from 'yaml';
import type { Cloud } from '../support/cloud';
import { until } from '../support/workflows';
import { etcdClientOf, etcdctlOn, fileOn } from './inside';
import { fileIn, instancesOf, kubeconfigOf, kubectlOf } from './support';

const decoded = (data: string) => Buffer.from(data, 'base64').toString();

function clientIn(kubeconfig: string) {
  const { user } = parse(kubeconfig).users[0];
  return { cert: decoded(user['client-certificate-data']), key: decoded(user['client-key-data']) };
}

export async function credentialsOf(cloud: Cloud, name: string, tokenSecret: string) {
  const kubectl = await kubectlOf(cloud, name);
  const kubeconfig = (await kubeconfigOf(cloud, name, undefined, '--static')).stdout;
  const [[member], [worker]] = await Promise.all(
    ['control-plane-1', 'default'].map((group) => instancesOf(cloud, name, group)),
  );
  const annotations = { 'kubernetes.io/service-account.name': 'default' };
  const secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    type: 'kubernetes.io/service-account-token',
    metadata: { name: tokenSecret, annotations },
  };
  await kubectl('apply --filename', fileIn(cloud, 'token.json', secret));
  const longLived = await until(() => kubectl(`get secret ${tokenSecret} --output=jsonpath={.data.token}`));
  const node = fileOn(cloud, worker, 'var/lib/kubelet/pki/kubelet-client-current.pem');
  const proxy = (ending: string) => fileOn(cloud, member, `etc/kubernetes/pki/front-proxy-client.${ending}`);
  const bearer = (token: string) => ({ headers: { authorization: `Bearer ${token}` } });
  const token = await kubectl('create token default --duration=2h');
  return {
    cluster: parse(kubeconfig).clusters[0].cluster,
    token,
    etcd: etcdClientOf(cloud, member),
    api: {
      person: clientIn(kubeconfig),
      member: clientIn(fileOn(cloud, member, 'etc/kubernetes/super-admin.conf')),
      node: { cert: node, key: node },
      'front proxy': { cert: proxy('crt'), key: proxy('key'), headers: { 'x-remote-user': 'someone' } },
      token: bearer(token),
      'long-lived token': bearer(decoded(longLived)),
      'join token': bearer(JSON.parse(fileOn(cloud, worker, 'var/lib/slipway/join.json')).token),
    },
  };
}

function statusOf(server: string, options: object) {
  return new Promise<number>((resolve) => {
    // Any user may read this, and nobody anonymous.
    request(`${server}/api`, { ...options, agent: false }, (reply) => resolve(reply.resume().statusCode))
      .on('error', () => resolve(0))
      .end();
  });
}

async function verifiesForAws(cloud: Cloud, token: string) {
  // The stack's public URL has a loopback twin.
  const issuer = cloud.issuerUrl + decodeJwt(token).iss.slice(cloud.stack.issuerBaseUrl.length);
  const published = await (await fetch(`${issuer}/openid/v1/jwks`)).json();
  return jwtVerify(token, createLocalJWKSet(published)).then(Boolean, () => false);
}

/** The names of those that are taken. A refusal must be the server's own. */
export async function taken(
  cloud: Cloud,
  name: string,
  { cluster, token, etcd, api }: Awaited<ReturnType<typeof credentialsOf>>,
) {
  const found: string[] = [];
  for (const [kind, options] of Object.entries(api)) {
    const status = await until(() => statusOf(cluster.server, { ...options, rejectUnauthorized: false }), 60);
    expect(`${kind}: ${status}`).toMatch(/: (200|401)$/);
    if (status === 200) found.push(kind);
  }
  if (await statusOf(cluster.server, { ca: decoded(cluster['certificate-authority-data']) }))
    found.push("kubeconfig's CA");
  const [member] = await instancesOf(cloud, name, 'control-plane-1');
  await etcdctlOn(cloud, member, ['get', 'nothing']);
  if (
    await etcdctlOn(cloud, member, ['get', 'nothing'], etcd).then(
      () => true,
      () => false,
    )
  )
    found.push('etcd client');
  if (await verifiesForAws(cloud, token)) found.push('published key');
  return found.sort();
}

export const ALL = [
  ...['person', 'member', 'node', 'front proxy', 'token', 'long-lived token', 'join token'],
  ...["kubeconfig's CA", 'etcd client', 'published key'],
].sort();

/** The names of the keys that values in etcd's file are under, whether those are current, history or in a free page. */
export async function secretsKeysIn(cloud: Cloud, member: string) {
  const snapshot = `${cloud.home}/look.db`;
  await etcdctlOn(cloud, member, ['snapshot', 'save', snapshot]);
  return namesIn(readFileSync(snapshot, 'latin1'));
}

export const currentSecretsKeys = async (cloud: Cloud, member: string) =>
  namesIn(await etcdctlOn(cloud, member, ['get', '/registry/secrets/', '--prefix']));

const namesIn = (text: string) => [...new Set(text.match(/(?<=k8s:enc:secretbox:v1:)[\w-]+(?=:)/g))].sort();
