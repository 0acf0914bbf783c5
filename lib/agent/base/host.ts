// Everything that the agent needs from the machine under it. A real machine implements it in ./linux.
import type { MachineConfig, MachineSeed } from '../../protocol/machine-config';

export type Tool = 'kubeadm' | 'kubectl' | 'helm' | 'etcd' | 'etcdctl' | 'etcdutl';

export interface Identity {
  instanceId: string;
  zone: string;
  /** The primary private IPv4 address. */
  address: string;
  /** Lets the agent report a failure even when it cannot read its configuration. */
  arn?: string;
}

/** What differs between kubelets. Their files are at `paths.kubeletConfig`, `paths.kubeletBootstrap` and `paths.manifests`. */
export interface KubeletLaunch {
  nodeName: string;
  address: string;
  providerId: string;
  /** Only those that a kubelet may give itself. */
  labels: Record<string, string>;
  /** As `key=value:Effect`. */
  taints: string[];
  extraArgs: Record<string, string>;
}

/** A run of the agent that goes on after the boot. */
export interface Job {
  /** The agent's only argument. */
  name: string;
  description: string;
  /** The pause between runs, which never overlap. Without it the job runs until it fails, and is then started again. */
  everySeconds?: number;
  /** Once it ends without an error, it is not started again. */
  mayEnd?: boolean;
}

/** The newest pod of a static pod's name. Times are in milliseconds since 1970. */
export interface StaticPodState {
  /** It changes with the pod's manifest. */
  id: string;
  restarts: number;
  /** Of its latest run, which may have ended. */
  startedAt: number;
  /** The run before that. */
  lastExit?: { startedAt: number; endedAt: number; output: string };
}

/** The route to all but the bucket. In a new cluster, a machine that boots from the bucket is ahead of its NAT gateway. */
export interface WayOut {
  readonly isOpen: boolean;
  /** Starts looking for it, if that has not begun. It never fails. */
  opened(): Promise<void>;
}

/** Every method is safe to repeat, because a failed or interrupted boot starts again from the top. */
export interface Host {
  /** The folder that stands for `/`. Where it is not `/`, kubeadm gets it as `--rootfs`. */
  readonly root: string;
  /** Replaces kubeadm's choice of etcd. Valid after `install`. */
  readonly etcdImageTag?: string;
  /** Of the image of etcd that a member runs, whoever chose it. Valid after `install`. */
  readonly runningEtcdTag?: string;
  /** Absent where the agent could not have started without it. */
  readonly wayOut?: WayOut;
  /** The file from which pods take their upstream name servers, if not `/etc/resolv.conf`. */
  readonly resolvConf?: string;

  seed(): Promise<MachineSeed>;
  identity(): Promise<Identity>;
  /** The path of a program, valid after `install`. The agent runs it as its own child. */
  toolPath(tool: Tool): string;

  /** Installs the tools and the container runtime, and prepares the kernel. */
  install(config: MachineConfig): Promise<void>;
  /** True if the machine can see that the volume is attached, without asking EC2. */
  showsVolume?(volumeId: string): Promise<boolean>;
  /** Mounts the volume, which is attached by now, at `paths.etcdMount`. Formats it only if it is blank. */
  mountEtcdVolume(volumeId: string): Promise<void>;
  mountVolume(volume: MachineConfig['volumes'][number]): Promise<void>;
  /** Runs one of the user's scripts, given by its path on the machine. */
  runScript(path: string): Promise<void>;

  /**
   * Starts the kubelet, or starts it again, without waiting for it. It runs the static pods in `paths.manifests` and
   * follows changes there. Its bootstrap kubeconfig holds a token on a worker, and a node's certificate on a member.
   */
  startKubelet(launch: KubeletLaunch): Promise<void>;
  /** Starts a static pod's process again, so that it reads renewed certificates. */
  restartStaticPod(name: string): Promise<void>;
  /** Nothing if it has never been started. */
  staticPod(name: string): Promise<StaticPodState | undefined>;
  startJobs(jobs: Job[]): Promise<void>;
  /** Runs the agent's boot once more, unless it is running, and does not wait for it. */
  bootAgain(): Promise<void>;

  /** The ends of the machine's logs, by source. The agent removes secrets from them. */
  logs(): Promise<Record<string, string>>;
}
