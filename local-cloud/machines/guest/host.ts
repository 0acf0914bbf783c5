// The agent's Host on a process machine.

import { mkdir, readdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { log } from '../../../lib/agent/base/context';
import type { Host, Identity, Job, KubeletLaunch, StaticPodState, Tool } from '../../../lib/agent/base/host';
import { paths } from '../../../lib/agent/base/paths';
import { runProgram } from '../../../lib/agent/base/program';
import { runAgent } from '../../../lib/agent/main';
import type { MachineConfig, MachineSeed } from '../../../lib/protocol/machine-config';
import { StandInKubelet } from '../kubelet/kubelet';
import { KubeletServer } from '../kubelet/server';
import { StaticPods } from '../kubelet/static-pods';
import { inside, type MachineDescription } from '../process/protocol';

const BOOT_RETRY_MS = 5_000;
const JOB_RESTART_SECONDS = 5;
const LOG_CHARACTERS = 16_000;

export class LocalHost implements Host {
  readonly root = '/';
  readonly etcdImageTag: string;
  private readonly staticPods: StaticPods;
  private readonly kubeletServer = new KubeletServer();
  private readonly jobs = new Set<string>();
  private kubelet?: StandInKubelet;
  private mounted = false;
  private booting?: Promise<void>;

  constructor(private readonly machine: MachineDescription) {
    this.etcdImageTag = machine.etcdImageTag;
    this.staticPods = new StaticPods(machine);
  }

  async runAgent(argv: string[]): Promise<number> {
    try {
      return await runAgent(argv, this);
    } catch (error) {
      console.error(error);
      return 1;
    }
  }

  async seed(): Promise<MachineSeed> {
    return this.machine.bootParams;
  }

  async identity(): Promise<Identity> {
    return this.machine.identity;
  }

  toolPath(tool: Tool): string {
    return this.machine.programs[tool];
  }

  async install(): Promise<void> {
    log('A local machine installs nothing: its tools come from the cache, and it has no container runtime.');
  }

  async mountEtcdVolume(volumeId: string): Promise<void> {
    if (this.mounted) return;
    const volume = join(inside.volumes, volumeId);
    for (const folder of [volume, paths.etcdMount]) await mkdir(folder, { recursive: true });
    await runProgram('mount', ['--no-mtab', '--bind', volume, paths.etcdMount]);
    this.mounted = true;
  }

  async mountVolume({ device }: MachineConfig['volumes'][number]): Promise<void> {
    log(`A local machine does not mount ${device}.`);
  }

  async runScript(path: string): Promise<void> {
    log(`A local machine does not run ${path}, which is written for another operating system.`);
  }

  async startKubelet(launch: KubeletLaunch): Promise<void> {
    this.staticPods.start();
    this.kubeletServer.start();
    this.kubelet?.stop();
    this.kubelet = new StandInKubelet(launch, this.machine, this.staticPods);
    this.kubelet.start();
  }

  restartStaticPod(name: string): Promise<void> {
    return this.staticPods.restart(name);
  }

  async staticPod(name: string): Promise<StaticPodState | undefined> {
    return this.staticPods.stateOf(name);
  }

  async startJobs(jobs: Job[]): Promise<void> {
    for (const job of jobs.filter(({ name }) => !this.jobs.has(name))) {
      this.jobs.add(job.name);
      void this.repeat(job);
    }
  }

  async bootAgain(): Promise<void> {
    this.booting ??= this.bootUntilDone().finally(() => {
      this.booting = undefined;
    });
  }

  async logs(): Promise<Record<string, string>> {
    const files = (await readdir(inside.logs)).filter((file) => file.endsWith('.log'));
    const ends = files.map(async (file) => {
      const text = await readFile(join(inside.logs, file), 'utf8');
      return [basename(file, '.log'), text.slice(-LOG_CHARACTERS)];
    });
    return Object.fromEntries(await Promise.all(ends));
  }

  private async bootUntilDone(): Promise<void> {
    while ((await this.runAgent(['boot'])) !== 0) await delay(BOOT_RETRY_MS);
  }

  private async repeat({ name, everySeconds, mayEnd }: Job): Promise<void> {
    if (everySeconds) await delay(everySeconds * 1000);
    while ((await this.runAgent([name])) !== 0 || !mayEnd) await delay((everySeconds ?? JOB_RESTART_SECONDS) * 1000);
    this.jobs.delete(name);
  }
}
