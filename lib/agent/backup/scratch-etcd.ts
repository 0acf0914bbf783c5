// An etcd beside the live one, on a restored backup.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { hasAlarm } from '../../protocol/etcd-space';
import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';
import { runProgram } from '../base/program';
import { Etcd } from '../etcd/client';
import { keyFiles } from '../kubernetes/key-files';
import { damaged } from './damage';
import { isMachinesFault, restoreSnapshot } from './restore';

const NAME = 'scratch';
const LOOPBACK = '127.0.0.1';
const START_MS = 300_000;

export interface ScratchEtcd {
  backupId: string;
  /** A scratch folder, which gets the data. */
  folder: string;
  flags: string[];
  /** See `RestoreSource`. */
  revision?: number;
}

export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, LOOPBACK));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/**
 * etcd holds its last 5,000 requests or more in memory, for followers, and each of a replay's has a megabyte. These
 * settings go by the environment, where etcd only warns of a name that it does not know.
 */
export async function withShortRaftLog(program: string): Promise<NodeJS.ProcessEnv> {
  const isExperimental = /etcd Version: 3\.[56]\./.test(await runProgram(program, ['--version']));
  const catchUp = `ETCD_${isExperimental ? 'EXPERIMENTAL_' : ''}SNAPSHOT_CATCHUP_ENTRIES`;
  return { ...process.env, ETCD_SNAPSHOT_COUNT: '4', [catchUp]: '1' };
}

/** It asks for client certificates like the live one, since pods on the host's network can reach loopback. */
export async function withScratchEtcd<T>(
  agent: AgentContext,
  { backupId: id, folder, flags: more, revision }: ScratchEtcd,
  work: (etcd: Etcd) => Promise<T>,
): Promise<T> {
  const data = `${folder}/data`;
  await restoreSnapshot(agent, id, data, { name: NAME, address: LOOPBACK, token: NAME }, revision);
  const [port, peerPort] = await freePorts(2);
  const pki = agent.files.path(`${paths.pki}/etcd`);
  const tls = (prefix: string): string[] => [
    `--${prefix}cert-file=${pki}/server.crt`,
    `--${prefix}key-file=${pki}/server.key`,
    `--${prefix}trusted-ca-file=${agent.files.path(keyFiles.trustedEtcdCas)}`,
    `--${prefix}client-cert-auth`,
  ];
  const flags = [
    `--name=${NAME}`,
    `--data-dir=${agent.files.path(data)}`,
    `--listen-client-urls=https://${LOOPBACK}:${port}`,
    `--advertise-client-urls=https://${LOOPBACK}:${port}`,
    `--listen-peer-urls=https://${LOOPBACK}:${peerPort}`,
    '--log-level=error',
    ...tls(''),
    ...tls('peer-'),
    ...more,
  ];
  const program = agent.host.toolPath('etcd');
  const server = spawn(program, flags, { env: await withShortRaftLog(program), stdio: ['ignore', 'ignore', 'pipe'] });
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
      if (isMachinesFault(errors) || server.signalCode) throw new Error(`The scratch etcd ended: ${errors}`);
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
