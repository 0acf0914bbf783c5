import type { MachineConfig } from '../../protocol/machine-config';
import { redact } from '../../redact';
import type { Bucket } from '../../store/bucket/bucket';
import { Files } from './files';
import type { Host, Identity } from './host';
import { withMachineLock } from './locks';
import { paths } from './paths';
import { type Runner, runProgram } from './program';

/** What the agent's decisions work with. It needs no operating system, so modelled machines have it too. */
export interface MachineContext {
  identity: Identity;
  config: MachineConfig;
  bucket: Bucket;
  /** Runs one piece of work of this name at a time on the machine. */
  alone<T>(name: string, work: () => Promise<T>): Promise<T>;
  /** The boot has made the credentials that commands use. */
  hasCredentials(): boolean;
  log(message: string): void;
}

/** What every part of the agent works with. */
export interface AgentContext extends MachineContext {
  host: Host;
  files: Files;
  /** On members only, with full rights. Never falls back to another kubeconfig. */
  kubectl: Runner;
  helm: Runner;
  curl: Runner;
  /** Takes paths as the machine sees them. */
  kubeadm: Runner;
}

export function log(message: string): void {
  console.error(`${new Date().toISOString()} ${redact(message)}`);
}

export function agentContext(host: Host, identity: Identity, config: MachineConfig, bucket: Bucket): AgentContext {
  const files = new Files(host.root);
  // SSM and systemd give no home folder, and both tools keep caches in one.
  const home = files.path(`${paths.state}/home`);
  const env = {
    HOME: home,
    HELM_CACHE_HOME: `${home}/helm/cache`,
    HELM_CONFIG_HOME: `${home}/helm/config`,
    HELM_DATA_HOME: `${home}/helm/data`,
  };
  const client =
    (tool: 'kubectl' | 'helm'): Runner =>
    (args, options) =>
      runProgram(host.toolPath(tool), [...args, `--kubeconfig=${files.path(paths.agentKubeconfig)}`], {
        ...options,
        env: { ...env, ...options?.env },
      });
  const rootfs = host.root === '/' ? [] : [`--rootfs=${host.root}`];

  return {
    host,
    identity,
    config,
    bucket,
    files,
    alone: (name, work) => withMachineLock(identity.instanceId, name, work),
    hasCredentials: () => files.exists(paths.agentKubeconfig),
    kubectl: client('kubectl'),
    helm: client('helm'),
    curl: (args, options) => runProgram('curl', args, options),
    kubeadm: (args, options) => runProgram(host.toolPath('kubeadm'), [...args, ...rootfs], options),
    log,
  };
}
