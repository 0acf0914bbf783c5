// The control plane's processes, for the times when the kubelet would end them too late, or not at all.
import { readdir } from 'node:fs/promises';
import type { Component } from '../../protocol/component-settings';
import type { AgentContext } from './context';
import { paths } from './paths';

/** Flags that no spec may change, and that no other program has. */
const OWN_FLAGS: Record<Component, string> = {
  etcd: `--data-dir=${paths.etcdData}`,
  'kube-apiserver': `--etcd-keyfile=${paths.pki}/apiserver-etcd-client.key`,
  'kube-controller-manager': `--kubeconfig=${paths.kubernetes}/controller-manager.conf`,
  'kube-scheduler': `--kubeconfig=${paths.kubernetes}/scheduler.conf`,
};

export interface Process {
  id: number;
  flags: string[];
}

export async function processesOf({ files }: AgentContext, ...components: Component[]): Promise<Process[]> {
  const ids = files.exists('/proc') ? (await readdir(files.path('/proc'))).filter((name) => /^\d+$/.test(name)) : [];
  const found: Process[] = [];
  for (const id of ids) {
    // A process may end at any time.
    const flags = (await files.text(`/proc/${id}/cmdline`).catch(() => '')).split('\0');
    if (components.some((each) => flags.includes(OWN_FLAGS[each]))) found.push({ id: Number(id), flags });
  }
  return found;
}

export function kill(processes: Process[]): void {
  for (const { id } of processes) {
    try {
      process.kill(id, 'SIGKILL');
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
    }
  }
}
