// Modelled machines speak the agent's protocol from inside this process, with no Kubernetes behind them.
import { setTimeout as delay } from 'node:timers/promises';
import { runDueBackups } from '../../../lib/agent/backup/schedule';
import { runCommand } from '../../../lib/agent/base/commands';
import type { WayOut } from '../../../lib/agent/base/host';
import { readSettings } from '../../../lib/agent/base/stored';
import { Failure, messageOf } from '../../../lib/failure';
import type { MachineConfig, MachineSeed } from '../../../lib/protocol/machine-config';
import { sha256 } from '../../../lib/sha256';
import { Bucket } from '../../../lib/store/bucket/bucket';
import type { Rule, RuleContext } from '../../endpoint/rule';
import type { MachineFaults } from '../faults';
import type { Instance } from '../instances';
import type { CommandOutcome, Machine, MachineKind } from '../machine';
import { backupMachineOf } from './backups';
import { boot } from './boot';
import { claimRule } from './claims';
import { dataRule } from './data';
import { stopEtcd } from './etcd';
import { fenceRule } from './fence';
import { asItsAgent } from './older-agent';
import { Progress } from './progress';
import { newSelf } from './self';
import { isNodeStaged } from './staged';
import { publishStatus } from './status';
import { verbsOf } from './verbs';
import { isReady, type Self, servingCluster, type World } from './world';

/** Of the wall clock, by which a status is judged stale. */
const STATUS_SECONDS = 60;

class ModelledMachine implements Machine {
  private readonly power = new AbortController();
  private readonly configured: Promise<Self>;
  private readonly lines = ['[modelled] This machine is a model: no operating system or Kubernetes runs on it.'];
  private self?: Self;
  private progress?: Progress;
  private kubeletHung = false;

  constructor(world: World, instance: Instance, bucket: Bucket, config: Promise<MachineConfig>, wayOut: WayOut) {
    const log = (message: string): void => this.note(message);
    this.configured = config.then((config) =>
      newSelf(
        { world, instance, wayOut, power: this.power.signal, log, bootAgain: () => this.bootAgain() },
        bucket,
        config,
      ),
    );
    this.live().catch((error) => this.note(error));
  }

  async run(commandId: string): Promise<CommandOutcome> {
    const self = await this.configured;
    const { status } = await runCommand(asItsAgent(self), commandId, verbsOf(self));
    return { exitCode: 0, output: `[modelled] Command ${commandId} ${status}.` };
  }

  async isHealthy(): Promise<boolean> {
    return this.self !== undefined && isReady(this.self);
  }

  setKubeletHung(hung: boolean): void {
    if (!hung && !this.kubeletHung) return;
    this.kubeletHung = hung;
    if (!this.self) return;
    const { world, config, instance } = this.self;
    world.clusters.get(config.cluster.id)?.setKubeletHung(instance.id, hung);
  }

  consoleOutput(): string {
    return [...this.lines, ...(this.progress?.lines() ?? [])].join('\n');
  }

  async stop(): Promise<void> {
    if (this.power.signal.aborted) return;
    // A `Failure` ends the agent's waits and retries at once.
    this.power.abort(new Failure('PoweredOff', 'The machine has stopped.', ''));
    if (!this.self) return;
    const { world, config, instance, cluster } = this.self;
    world.members.delete(this.self);
    const newest = world.clusters.get(config.cluster.id);
    for (const generation of [cluster, newest]) generation?.reporting.delete(instance.id);
    if (config.role === 'worker') return;
    if (newest?.joining === config.group) newest.joining = undefined;
    stopEtcd(this.self);
  }

  private note(error: unknown): void {
    if (!this.power.signal.aborted) this.lines.push(`[modelled] ${messageOf(error)}`);
  }

  private async boot(self: Self): Promise<void> {
    self.booted = false;
    const progress = new Progress(self);
    this.progress = progress;
    await boot(self, progress).catch((error) => progress.fail(error));
  }

  private bootAgain(): void {
    if (this.self?.booted) this.boot(this.self).catch((error) => this.note(error));
  }

  private async live(): Promise<void> {
    const self = await this.configured;
    self.power.throwIfAborted();
    this.self = self;
    if (self.config.controlPlane) self.world.members.add(self);
    await this.boot(self);
    if (!self.booted) return;
    // A kubelet that was to hang during the boot does so now.
    this.setKubeletHung(this.kubeletHung);
    while (self.config.controlPlane) {
      const settings = await readSettings(self).catch(() => undefined);
      const seconds = Math.min(STATUS_SECONDS, settings?.backup?.everySeconds ?? STATUS_SECONDS);
      await delay(seconds * 1000, undefined, { signal: self.power, ref: false });
      await runDueBackups(backupMachineOf(self)).catch((error) => this.note(error));
      await publishStatus(self).catch((error) => this.note(error));
    }
  }
}

async function readConfig(bucket: Bucket, bootParams: MachineSeed): Promise<MachineConfig> {
  const object = await bucket.read(bootParams.configKey);
  if (!object) throw new Error(`s3://${bucket.name}/${bootParams.configKey} does not exist.`);
  if (sha256(object.body) !== bootParams.configSha256)
    throw new Error(`${bootParams.configKey} does not match its checksum.`);
  return JSON.parse(object.body.toString());
}

export class ModelledMachines implements MachineKind {
  private readonly world: World;
  /** A configuration never changes under its key, so a group's machines share one read. */
  private readonly configs = new Map<string, Promise<MachineConfig>>();

  constructor(context: RuleContext, faults: MachineFaults) {
    this.world = {
      context,
      faults,
      volumes: new Map(),
      clusters: new Map(),
      attempts: new Map(),
      members: new Set(),
      claimed: new Set(),
      changes: new Map(),
    };
  }

  rules(): Rule[] {
    return [
      dataRule((clusterId) => servingCluster(this.world, clusterId)),
      claimRule(this.world),
      fenceRule(this.world),
    ];
  }

  async findsNodeStaged(instance: Instance, { bucket, mirror }: MachineSeed): Promise<boolean> {
    const { context } = this.world;
    return !mirror && isNodeStaged(context, instance, new Bucket(bucket, context.aws.s3));
  }

  start(instance: Instance, bootParams: MachineSeed, wayOut: WayOut): Machine {
    const bucket = new Bucket(bootParams.bucket, this.world.context.aws.s3);
    const config = this.configs.get(bootParams.configKey) ?? readConfig(bucket, bootParams);
    this.configs.set(bootParams.configKey, config);
    config.catch(() => this.configs.delete(bootParams.configKey));
    return new ModelledMachine(this.world, instance, bucket, config, wayOut);
  }

  async forgetVolume(volumeId: string): Promise<void> {
    this.world.volumes.delete(volumeId);
  }

  async stop(): Promise<void> {
    this.configs.clear();
  }
}
