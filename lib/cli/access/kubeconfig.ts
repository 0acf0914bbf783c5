import { lookup } from 'node:dns/promises';
import { realpathSync } from 'node:fs';
import type { Connection } from '../../client';
import { DEFAULT_STACK_NAME } from '../../deploy/settings';
import type { Session } from '../session';
import { forgetCertificates, newCertificate, type Role } from './certificate';

export const EXEC_API_VERSION = 'client.authentication.k8s.io/v1';

type Fields = Record<string, unknown>;

export interface Kubeconfig {
  apiVersion: 'v1';
  kind: 'Config';
  clusters: [{ name: string; cluster: Fields }];
  users: [{ name: string; user: Fields }];
  contexts: [{ name: string; context: Fields }];
  'current-context': string;
}

const base64 = (text: string): string => Buffer.from(text).toString('base64');

export async function kubeconfigOf(
  session: Session,
  name: string,
  options: { role?: Role; static?: boolean },
): Promise<Kubeconfig> {
  const connection = await (await session.client()).call('getConnection', { params: { name } });
  await forgetCertificates(session, connection.clusterId);
  const { region } = await session.api();
  // Never the bare name: a cluster of another tool, stack or region may have that one.
  const stack = session.stack === DEFAULT_STACK_NAME ? 'slipway' : session.stack;
  const cluster = `${name}@${stack}.${session.target === 'local' ? 'local' : region}`;
  const context = options.role ? `${options.role}.${cluster}` : cluster;
  const server = await serverOf(session, connection);
  const user = options.static
    ? await staticUser(session, name, options.role)
    : await execUser(session, [name, '--cluster-id', connection.clusterId], options.role);
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [
      { name: cluster, cluster: { ...server, 'certificate-authority-data': base64(connection.caCertificate) } },
    ],
    users: [{ name: context, user }],
    contexts: [{ name: context, context: { cluster, user: context } }],
    'current-context': context,
  };
}

async function serverOf(session: Session, { endpoint, loadBalancerEndpoint }: Connection): Promise<Fields> {
  if (endpoint === loadBalancerEndpoint) return { server: endpoint };
  const { hostname } = new URL(endpoint);
  // The local cloud's zones are known to no resolver.
  if (session.target === 'aws') {
    if (await lookup(hostname).catch(() => undefined)) return { server: endpoint };
    session.output.say(`${hostname} does not resolve here, so the kubeconfig uses the load balancer's name.`);
  }
  return { server: loadBalancerEndpoint, 'tls-server-name': hostname };
}

async function staticUser(session: Session, name: string, role?: Role): Promise<Fields> {
  const { certificate, key, expiresAt } = await newCertificate(session, name, role);
  session.output.say(`This kubeconfig holds a private key. Its certificate ends at ${expiresAt}.`);
  return { 'client-certificate-data': base64(certificate), 'client-key-data': base64(key) };
}

/** kubectl may run with another PATH and environment, so the plugin is told all that chose this cluster. */
async function execUser(session: Session, cluster: string[], role?: Role): Promise<Fields> {
  const { region } = await session.api();
  const program = realpathSync(process.argv[1] ?? '');
  const variables = {
    SLIPWAY_TARGET: session.target,
    SLIPWAY_STACK: session.stack,
    SLIPWAY_HOME: await session.home(),
    ...(session.target === 'aws'
      ? { SLIPWAY_API_URL: session.apiUrl, AWS_PROFILE: process.env.AWS_PROFILE }
      : { SLIPWAY_LOCAL_CALLER: process.env.SLIPWAY_LOCAL_CALLER }),
  };
  return {
    exec: {
      apiVersion: EXEC_API_VERSION,
      command: process.execPath,
      args: [program, 'credential', ...cluster, '--region', region, ...(role ? ['--role', role] : [])],
      env: Object.entries(variables).flatMap(([name, value]) => (value ? [{ name, value }] : [])),
      interactiveMode: 'Never',
      installHint: 'Node.js or Slipway has moved. Run `slipway kubeconfig` again.',
    },
  };
}
