// Looking inside a process machine: its files, and the etcd that only its own network reaches.
import { readdirSync, readFileSync, readlinkSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { runProgram } from '../../lib/agent/base/program';
import { ensureEtcd } from '../../local-cloud/tools';
import type { Cloud } from '../support/cloud';
import { fileIn } from './support';

export const rootOf = (cloud: Cloud, id: string) => realpathSync(join(cloud.home, 'local/machines/machines', id));

export const fileOn = (cloud: Cloud, id: string, path: string) => readFileSync(join(rootOf(cloud, id), path), 'utf8');

function processIn(root: string) {
  return readdirSync('/proc').find((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/root`) === root;
    } catch {
      return false;
    }
  });
}

export const etcdClientOf = (cloud: Cloud, member: string) => ({
  cert: fileOn(cloud, member, 'etc/kubernetes/pki/apiserver-etcd-client.crt'),
  key: fileOn(cloud, member, 'etc/kubernetes/pki/apiserver-etcd-client.key'),
});

/** Runs etcdctl against a member's own etcd, by default with its API server's certificate. */
export async function etcdctlOn(cloud: Cloud, member: string, args: string[], client = etcdClientOf(cloud, member)) {
  const root = rootOf(cloud, member);
  return runProgram('nsenter', [
    ...['--target', processIn(root), '--user', '--net', '--preserve-credentials'],
    join(await ensureEtcd(), 'etcdctl'),
    '--endpoints=https://127.0.0.1:2379',
    `--cacert=${root}/etc/kubernetes/pki/etcd/ca.crt`,
    `--cert=${fileIn(cloud, 'etcd-client.crt', client.cert)}`,
    `--key=${fileIn(cloud, 'etcd-client.key', client.key)}`,
    ...args,
  ]);
}
