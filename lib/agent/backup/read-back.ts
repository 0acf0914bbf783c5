import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import type { AgentContext } from '../context';
import { Etcd } from '../etcd/client';
import { paths } from '../paths';
import { checkKeys, damaged } from './damage';
import { isMachinesFault, restoreSnapshot } from './restore';
import { LONG_SECONDS, withScratch } from './scratch';

const LOOPBACK = '127.0.0.1';
const START_MS = 300_000;
const IN_EVERY_CLUSTER = '/registry/namespaces/kube-system';

/** Restores a backup as a real restore would, beside the live etcd, and counts its keys. */
export function readBack(agent: AgentContext, id: string): Promise<number> {
  return withScratch(agent, 'drill', async (folder) => {
    await restoreSnapshot(agent, id, `${folder}/data`, { name: 'drill', address: LOOPBACK, token: 'drill' });
    await checkKeys(agent, id);

    const listing = await withScratchEtcd(agent, id, `${folder}/data`, (etcd) =>
      etcd.ctl(['get', '/', '--prefix', '--keys-only', `--command-timeout=${LONG_SECONDS}s`], {
        timeoutSeconds: LONG_SECONDS,
      }),
    );
    const found = listing.split('\n').filter(Boolean);
    if (!found.includes(IN_EVERY_CLUSTER)) throw damaged(id, 'it holds no Kubernetes cluster.');
    return found.length;
  });
}

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, LOOPBACK));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** It asks for client certificates like the live one, since pods on the host's network can reach loopback. */
async function withScratchEtcd<T>(
  agent: AgentContext,
  id: string,
  data: string,
  work: (etcd: Etcd) => Promise<T>,
): Promise<T> {
  const [port, peerPort] = await freePorts(2);
  const pki = agent.files.path(`${paths.pki}/etcd`);
  const tls = (prefix: string): string[] => [
    `--${prefix}cert-file=${pki}/server.crt`,
    `--${prefix}key-file=${pki}/server.key`,
    `--${prefix}trusted-ca-file=${pki}/ca.crt`,
    `--${prefix}client-cert-auth`,
  ];
  const flags = [
    '--name=drill',
    `--data-dir=${agent.files.path(data)}`,
    `--listen-client-urls=https://${LOOPBACK}:${port}`,
    `--advertise-client-urls=https://${LOOPBACK}:${port}`,
    `--listen-peer-urls=https://${LOOPBACK}:${peerPort}`,
    '--log-level=error',
    ...tls(''),
    ...tls('peer-'),
  ];
  const server = spawn(agent.host.toolPath('etcd'), flags, { stdio: ['ignore', 'ignore', 'pipe'] });
  let errors = '';
  server.stderr.on('data', (chunk: Buffer) => {
    errors = `${errors}${chunk}`.slice(-1000);
  });
  await once(server, 'spawn');
  const closed = once(server, 'close');

  try {
    const etcd = new Etcd(agent, LOOPBACK, port);
    const deadline = Date.now() + START_MS;
    while (!(await etcd.hasQuorum())) {
      if (isMachinesFault(errors) || server.signalCode) throw new Error(`The drill's etcd ended: ${errors}`);
      if (server.exitCode !== null || Date.now() > deadline) throw damaged(id, `etcd does not start on it: ${errors}`);
      await delay(200);
    }
    return await work(etcd);
  } finally {
    server.kill('SIGKILL');
    await closed;
  }
}
