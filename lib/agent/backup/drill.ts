import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { Failure } from '../../failure';
import { keys } from '../../store/bucket/layout';
import type { Pki } from '../../store/bucket/machine-config';
import type { DrillReport } from '../../store/bucket/reports';
import type { AgentContext } from '../context';
import { causeOf } from '../errors';
import { Etcd } from '../etcd/client';
import { paths } from '../paths';
import { damaged, isMachinesFault, restoreSnapshot } from './restore';
import { LONG_SECONDS, withScratch } from './scratch';
import { newestBackup } from './store';

const LOOPBACK = '127.0.0.1';
const START_MS = 300_000;
const IN_EVERY_CLUSTER = '/registry/namespaces/kube-system';

/** Restores a backup as a real restore would, beside the live etcd, and reads it back. */
export async function drill(agent: AgentContext, { backupId }: { backupId?: string }): Promise<DrillReport> {
  const newest = (await newestBackup(agent))?.id;
  const id = backupId ?? newest;
  if (!id) throw new Failure('BackupNotFound', 'There is no backup to try.', 'Take one with `slipway backup`.');

  const start = new Date();
  const outcome = await readBack(agent, id).then(
    (keysRead) => ({ ok: true, keysRead }),
    (error: unknown) => {
      // Any other error says nothing about the backup.
      if (error instanceof Failure && error.code === 'BackupDamaged')
        return { ok: false, error: causeOf(error, error.code) };
      throw error;
    },
  );
  const seconds = (Date.now() - start.getTime()) / 1000;
  const report: DrillReport = { formatVersion: 1, backupId: id, ranAt: start.toISOString(), seconds, ...outcome };
  // The stored report says whether the cluster could be restored now, which an older backup does not decide.
  if (id === newest) await agent.bucket.writeJson(keys.drill(agent.config.cluster.id), report);
  return report;
}

function readBack(agent: AgentContext, id: string): Promise<number> {
  return withScratch(agent, 'drill', async (folder) => {
    await restoreSnapshot(agent, id, `${folder}/data`, { name: 'drill', address: LOOPBACK, token: 'drill' });
    const pki = await agent.bucket.readJson<Partial<Pki>>(keys.backup(id, 'pki.json')).catch((error: unknown) => {
      if (!(error instanceof SyntaxError)) throw error;
    });
    if (!pki?.ca?.key || !pki.secretsKey) throw damaged(id, 'its keys are missing or unreadable.');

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
