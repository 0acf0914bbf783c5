// One real etcd with nothing around it, and the agent's client for it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { freePorts, withShortRaftLog } from '../../lib/agent/backup/scratch-etcd';
import type { AgentContext } from '../../lib/agent/base/context';
import { Files } from '../../lib/agent/base/files';
import { CLIENT_FILES, Etcd } from '../../lib/agent/etcd/client';
import { newAuthority, newServerCertificate } from '../../lib/pki/certificates';
import { ensureEtcd } from '.';

const LOOPBACK = '127.0.0.1';

/** As much of a member as the client needs. */
async function memberIn(folder: string): Promise<AgentContext> {
  const [files, tools, authority] = [new Files(folder), await ensureEtcd(), await newAuthority('lone-etcd')];
  const { certificate, key } = await newServerCertificate(authority, [LOOPBACK], 3600);
  await files.write(CLIENT_FILES.ca, authority.certificate);
  await files.write(CLIENT_FILES.cert, certificate);
  await files.write(CLIENT_FILES.key, key);
  return { files, host: { toolPath: (tool: string) => join(tools, tool) } } as AgentContext;
}

/** It starts empty, and lasts until `work` ends. */
export async function withLoneEtcd<T>(work: (etcd: Etcd, pid?: number) => Promise<T>, more: string[] = []): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-etcd-'));
  const agent = await memberIn(folder);
  const [port, peerPort] = await freePorts(2);
  const url = `https://${LOOPBACK}:${port}`;
  const flags = [
    `--data-dir=${folder}/data`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=http://${LOOPBACK}:${peerPort}`,
    `--cert-file=${agent.files.path(CLIENT_FILES.cert)}`,
    `--key-file=${agent.files.path(CLIENT_FILES.key)}`,
  ];
  const program = agent.host.toolPath('etcd');
  const server = spawn(program, [...flags, ...more], { env: await withShortRaftLog(program), stdio: 'ignore' });
  const closed = once(server, 'close');
  try {
    const etcd = new Etcd(agent, LOOPBACK, port);
    while (!(await etcd.hasQuorum())) {
      if (server.exitCode !== null) throw new Error(`etcd exited with ${server.exitCode}.`);
      await delay(100);
    }
    return await work(etcd, server.pid);
  } finally {
    server.kill('SIGKILL');
    await closed;
    rmSync(folder, { recursive: true, force: true });
  }
}
