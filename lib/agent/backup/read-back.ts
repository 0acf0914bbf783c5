import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { hasAlarm, hasRoom } from '../../protocol/etcd-space';
import { keys } from '../../protocol/layout';
import type { BackupManifest } from '../../protocol/reports';
import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';
import { readManifest } from '../base/stored-backups';
import { Etcd } from '../etcd/client';
import { wantedQuotaBytes } from '../etcd/quota';
import { doesNotFit, proveWrites, shrinkRestored } from '../etcd/reclaim';
import { keyFiles } from '../kubernetes/key-files';
import { checkKeys, damaged } from './damage';
import { isMachinesFault, restoreSnapshot } from './restore';
import { LONG_SECONDS, withScratch } from './scratch';

const LOOPBACK = '127.0.0.1';
const START_MS = 300_000;
const IN_EVERY_CLUSTER = '/registry/namespaces/kube-system';
/** The range of the keys that begin with a slash. */
const [FIRST_KEY, PAST_LAST_KEY] = ['/', '0'];
const PAGE_KEYS = 200;

/** Restores a backup as a real restore would, beside the live etcd, writes to it, and counts its keys. */
export function readBack(agent: AgentContext, id: string): Promise<number> {
  return withScratch(agent, 'drill', async (folder) => {
    // The small objects first. A download that has begun runs to its end, even if retention removes the backup.
    await readManifest(agent, id);
    await checkKeys(agent, id);
    await restoreSnapshot(agent, id, `${folder}/data`, { name: 'drill', address: LOOPBACK, token: 'drill' });

    const found = await withScratchEtcd(agent, id, `${folder}/data`, async (etcd) => {
      await tryWriting(agent, id, etcd);
      return listKeys(etcd);
    });
    if (!found.has(IN_EVERY_CLUSTER)) throw damaged(id, 'it holds no Kubernetes cluster.');
    return found.size;
  });
}

async function tryWriting(agent: AgentContext, id: string, etcd: Etcd): Promise<void> {
  const space = await shrinkRestored(etcd);
  if (space) await noteDataBytes(agent, id, space.sizeBytes);
  if (space && !hasRoom(space)) throw doesNotFit(`The data of backup ${id}`, space, 'before you restore it.');
  await proveWrites([{ name: 'drill', etcd }]);
}

/** Puts the measured size in place of the estimate, for the check before a restore. It never revives a manifest. */
async function noteDataBytes({ bucket }: AgentContext, id: string, dataBytes: number): Promise<void> {
  const key = keys.backup(id, 'manifest.json');
  const stored = await bucket.read(key);
  if (!stored) return;
  const manifest: BackupManifest = { ...JSON.parse(stored.body.toString()), dataBytes };
  await bucket.writeJson(key, manifest, { ifMatch: stored.etag });
}

/** In pages, because etcd loads the values too, and the live one beside it needs the memory. */
async function listKeys(etcd: Etcd): Promise<Set<string>> {
  const flags = ['--keys-only', `--limit=${PAGE_KEYS}`, `--command-timeout=${LONG_SECONDS}s`];
  const found = new Set<string>();
  for (let from = FIRST_KEY; ; ) {
    const listing = await etcd.ctl(['get', from, PAST_LAST_KEY, ...flags], { timeoutSeconds: LONG_SECONDS });
    const page = listing.split('\n').filter(Boolean);
    for (const key of page) found.add(key);
    const last = page.at(-1);
    if (!last || last === from) return found;
    from = last;
  }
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
    `--${prefix}trusted-ca-file=${agent.files.path(keyFiles.trustedEtcdCas)}`,
    `--${prefix}client-cert-auth`,
  ];
  const flags = [
    '--name=drill',
    `--data-dir=${agent.files.path(data)}`,
    `--listen-client-urls=https://${LOOPBACK}:${port}`,
    `--advertise-client-urls=https://${LOOPBACK}:${port}`,
    `--listen-peer-urls=https://${LOOPBACK}:${peerPort}`,
    `--quota-backend-bytes=${await wantedQuotaBytes(agent)}`,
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
    while (!(await etcd.hasQuorumDespiteAlarms())) {
      if (isMachinesFault(errors) || server.signalCode) throw new Error(`The drill's etcd ended: ${errors}`);
      if (server.exitCode !== null || Date.now() > deadline) throw damaged(id, `etcd does not start on it: ${errors}`);
      await delay(200);
    }
    if (hasAlarm((await etcd.state()).alarms, 'CORRUPT')) throw damaged(id, 'it holds the alarm CORRUPT.');
    return await work(etcd);
  } finally {
    server.kill('SIGKILL');
    await closed;
  }
}
