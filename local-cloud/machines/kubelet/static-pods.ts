// Runs the control plane's static pods as plain processes, from the manifests that kubeadm wrote.

import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, existsSync, fstatSync, mkdirSync, openSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { parse } from 'yaml';
import { log } from '../../../lib/agent/base/context';
import type { StaticPodState } from '../../../lib/agent/base/host';
import { paths } from '../../../lib/agent/base/paths';
import { messageOf } from '../../../lib/failure';
import { sha256 } from '../../../lib/sha256';
import { ended } from '../process/network';
import { inside, type MachineDescription } from '../process/protocol';
import type { Container, Pod } from './objects';

export interface StaticPod {
  manifest: Pod;
  hash: string;
  child?: ChildProcess;
  /** Settles when the process has ended. */
  gone?: Promise<void>;
  /** Its manifest has changed or gone. The next pod of its name waits until it has ended, and others do not. */
  ending?: Promise<void>;
  notBefore: number;
  quickExits: number;
  /** As a real kubelet's log files tell it: an exit shows once the next run has begun. */
  state?: StaticPodState;
  lastExit?: StaticPodState['lastExit'];
}

const POLL_MS = 400;
/** Unless the manifest says. A real kubelet gives 30. */
const GRACE_SECONDS = 5;
const LAST_BYTES = 64_000;

const PATIENT_LEADER = ['--leader-elect-lease-duration=30s', '--leader-elect-renew-deadline=25s'];
/** Several members share a few cores here, so time-outs are longer. A manifest's own flags come later, and win. */
const PATIENCE: Record<string, string[]> = {
  etcd: ['--heartbeat-interval=250', '--election-timeout=2500'],
  'kube-apiserver': ['--etcd-healthcheck-timeout=8s', '--etcd-readycheck-timeout=8s'],
  'kube-controller-manager': PATIENT_LEADER,
  'kube-scheduler': PATIENT_LEADER,
};

/** A process sees the machine's own files, so only a mount at another path needs anything. */
function linkMounts(pod: Pod, container: Container): void {
  for (const { name, mountPath } of container.volumeMounts ?? []) {
    const source = pod.spec.volumes?.find((volume) => volume.name === name)?.hostPath?.path;
    if (!source || source === mountPath || existsSync(mountPath)) continue;
    mkdirSync(dirname(mountPath), { recursive: true });
    symlinkSync(source, mountPath);
  }
}

function manifestIn(file: string): { text: string; hash: string } {
  const path = join(paths.manifests, file);
  const text = existsSync(path) ? readFileSync(path, 'utf8') : '';
  return { text, hash: sha256(text).slice(0, 32) };
}

async function end({ child, gone, manifest }: StaticPod): Promise<void> {
  child?.kill('SIGTERM');
  const { terminationGracePeriodSeconds: seconds = GRACE_SECONDS } = manifest.spec;
  const timer = setTimeout(() => child?.kill('SIGKILL'), seconds * 1000);
  await gone;
  clearTimeout(timer);
}

export class StaticPods {
  /** By the name of the manifest's file. */
  private readonly pods = new Map<string, StaticPod>();
  private started = false;
  /** Until then a real kubelet ends no pod whose manifest has changed or gone (kubernetes/kubernetes#88402). */
  private hasReachedApi = false;
  /** Pods of an earlier kubelet, of which this one knows nothing. */
  private readonly orphans: StaticPod[] = [];

  constructor(private readonly machine: MachineDescription) {}

  all(): StaticPod[] {
    return [...this.pods.values()];
  }

  start(): void {
    this.hasReachedApi = false;
    for (const [file, pod] of this.pods) {
      if (pod.hash === manifestIn(file).hash && !pod.ending) continue;
      this.pods.delete(file);
      this.orphans.push(pod);
    }
    if (this.started) return;
    this.started = true;
    const round = async (): Promise<void> => {
      await this.follow().catch((error) => log(`Static pods: ${messageOf(error)}`));
      setTimeout(round, POLL_MS);
    };
    void round();
  }

  reachedApi(): void {
    this.hasReachedApi = true;
    for (const pod of this.orphans.splice(0)) void end(pod);
  }

  async restart(name: string): Promise<void> {
    const pod = this.all().find(({ manifest }) => manifest.metadata.name === name);
    if (pod) await end(pod);
  }

  stateOf(name: string): StaticPodState | undefined {
    return this.all().find(({ manifest }) => manifest.metadata.name === name)?.state;
  }

  private async follow(): Promise<void> {
    const files = existsSync(paths.manifests) ? readdirSync(paths.manifests).filter((file) => file[0] !== '.') : [];
    for (const file of new Set([...this.pods.keys(), ...files])) {
      const { text, hash } = manifestIn(file);
      const known = this.pods.get(file);
      if (known && known.hash !== hash && this.hasReachedApi) {
        known.ending ??= end(known).then(() => void (this.pods.get(file) === known && this.pods.delete(file)));
      }
      if (known) continue;
      const manifest: Pod | null = parse(text);
      if (manifest?.spec?.containers) this.pods.set(file, { manifest, hash, notBefore: 0, quickExits: 0 });
    }
    for (const pod of this.all()) if (!pod.child && !pod.ending && Date.now() >= pod.notBefore) this.run(pod);
  }

  private run(pod: StaticPod): void {
    const [container] = pod.manifest.spec.containers;
    const [command = '', ...args] = [...(container?.command ?? []), ...(container?.args ?? [])];
    const name = basename(command);
    const { programs, etcdImageTag, kubernetesVersion } = this.machine;
    const tag = name === 'etcd' ? etcdImageTag : `v${kubernetesVersion}`;
    const [, program] = Object.entries(programs).find(([known]) => known === name) ?? [];
    const patience = PATIENCE[name];
    if (!container?.image.endsWith(`:${tag}`) || !program || !patience) {
      log(`The stand-in kubelet runs no containers, and has no program for the image ${container?.image}.`);
      pod.notBefore = Number.POSITIVE_INFINITY;
      return;
    }
    linkMounts(pod.manifest, container);
    const variables = (container.env ?? []).map((variable) => [variable.name, variable.value]);
    const logFile = join(inside.logs, `${name}.log`);
    const output = openSync(logFile, 'a');
    const [startedAt, firstByte] = [Date.now(), fstatSync(output).size];
    pod.state = { id: pod.hash, restarts: (pod.state?.restarts ?? -1) + 1, startedAt, lastExit: pod.lastExit };
    pod.child = spawn(program, [...patience, ...args], {
      env: { GOMAXPROCS: '2', ...Object.fromEntries(variables) },
      stdio: ['ignore', output, output],
    });
    closeSync(output);
    pod.gone = ended(pod.child).then(() => {
      log(`The static pod ${name} ended (${pod.child?.exitCode ?? pod.child?.signalCode}).`);
      const printed = readFileSync(logFile).subarray(firstByte).subarray(-LAST_BYTES).toString();
      pod.lastExit = { startedAt, endedAt: Date.now(), output: printed };
      pod.quickExits = Date.now() - startedAt < 10_000 ? pod.quickExits + 1 : 0;
      pod.notBefore = Date.now() + Math.min(10, pod.quickExits) * 1000;
      pod.child = undefined;
    });
  }
}
