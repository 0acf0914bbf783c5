// What the daemon and a process machine agree on.
import type { Identity, Tool } from '../../../lib/agent/base/host';
import type { MachineRole, MachineSeed } from '../../../lib/protocol/machine-config';
import type { CommandOutcome } from '../machine';

const FOLDER = '/run/local';

/** Paths inside a machine. */
export const inside = {
  folder: FOLDER,
  description: `${FOLDER}/machine.json`,
  /** Has a folder for each etcd volume, named by its id. */
  volumes: `${FOLDER}/volumes`,
  /** The machine listens here for connections to its API server. */
  inbound: `${FOLDER}/in.sock`,
  /** The daemon listens here. A connection starts with a line that names a loopback address and a port. */
  outbound: `${FOLDER}/out.sock`,
  /** While this file exists, the stand-in kubelet does nothing. */
  kubeletHangs: `${FOLDER}/kubelet-hangs`,
  logs: '/var/log',
  console: '/var/log/console.log',
} as const;

export type Program = Tool | 'kube-apiserver' | 'kube-controller-manager' | 'kube-scheduler';

export interface MachineDescription {
  bootParams: MachineSeed;
  identity: Identity;
  kubernetesVersion: string;
  etcdImageTag: string;
  programs: Record<Program, string>;
  role: MachineRole;
  /** Ports of the daemon's loopback that the machine has on its own. */
  ports: number[];
}

export interface RunRequest {
  serial: number;
  commandId: string;
  /** More ports to forward first. */
  ports: number[];
}

export type RunReply = CommandOutcome & { serial: number };
