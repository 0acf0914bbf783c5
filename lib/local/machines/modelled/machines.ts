// Modelled machines speak the agent's protocol from inside this process, with no Kubernetes behind them.
import { setTimeout as delay } from 'node:timers/promises';
import { NotReady } from '../../../agent/errors';
import { messageOf } from '../../../failure';
import { sha256 } from '../../../sha256';
import { Bucket } from '../../../store/bucket/bucket';
import { keys } from '../../../store/bucket/layout';
import type { ControlPlaneSettings, MachineConfig, MachineSeed } from '../../../store/bucket/machine-config';
import type { Rule, RuleContext } from '../../endpoint/rule';
import type { MachineFaults } from '../faults';
import type { Instance } from '../instances';
import type { CommandOutcome, Machine, MachineKind } from '../machine';
import { keepBackupSchedule } from './backups';
import { boot } from './boot';
import { claimRule } from './claims';
import { dataRule } from './data';
import { Progress } from './progress';
import { publishStatus } from './status';
import { runCommand } from './verbs';
import { type Self, servingCluster, type World } from './world';

/** Of the wall clock, by which a status is judged stale. */
const STATUS_SECONDS = 60;

class ModelledMachine implements Machine {
  private readonly power = new AbortController();
  private readonly configured: Promise<Self>;
  private readonly lines = ['[modelled] This machine is a model: no operating system or Kubernetes runs on it.'];
  private self?: Self;
  private progress?: Progress;

  constructor(world: World, instance: Instance, bucket: Bucket, config: Promise<MachineConfig>) {
    this.configured = config.then((config) => ({
      world,
      instance,
      config,
      bucket,
      bootedAt: Date.now(),
      power: this.power.signal,
      async settings() {
        const settings = await bucket.readJson<ControlPlaneSettings>(keys.settings(config.cluster.id));
        if (!settings) throw new NotReady("The control plane's settings are not in the bucket.");
        return settings;
      },
    }));
    this.live().catch((error) => this.note(error));
  }

  async run(commandId: string): Promise<CommandOutcome> {
    return runCommand(await this.configured, commandId);
  }

  async isHealthy(): Promise<boolean> {
    return this.self?.cluster?.hasQuorum() ?? false;
  }

  consoleOutput(): string {
    return [...this.lines, ...(this.progress?.lines() ?? [])].join('\n');
  }

  async stop(): Promise<void> {
    if (this.power.signal.aborted) return;
    this.power.abort();
    if (!this.self) return;
    const { world, config, instance, cluster } = this.self;
    world.members.delete(this.self);
    const newest = world.clusters.get(config.cluster.id);
    for (const generation of [cluster, newest]) generation?.reporting.delete(instance.id);
    cluster?.serving.delete(config.group);
    if (config.role === 'control-plane' && newest?.joining === config.group) newest.joining = undefined;
  }

  private note(error: unknown): void {
    if (!this.power.signal.aborted) this.lines.push(`[modelled] ${messageOf(error)}`);
  }

  private async live(): Promise<void> {
    const self = await this.configured;
    self.power.throwIfAborted();
    this.self = self;
    if (self.config.controlPlane) self.world.members.add(self);
    this.progress = new Progress(self);
    try {
      await boot(self, this.progress);
    } catch (error) {
      await this.progress.fail(error);
      return;
    }
    while (self.cluster) {
      const settings = await self.settings().catch(() => undefined);
      const seconds = Math.min(STATUS_SECONDS, settings?.backup?.everySeconds ?? STATUS_SECONDS);
      await delay(seconds * 1000, undefined, { signal: self.power, ref: false });
      await this.backUp(self).catch((error) => this.note(error));
      await publishStatus(self).catch((error) => this.note(error));
    }
  }

  private async backUp(self: Self): Promise<void> {
    const { cluster } = self;
    if (!cluster?.hasQuorum() || cluster.takingScheduledBackup) return;
    cluster.takingScheduledBackup = true;
    try {
      await keepBackupSchedule(self, cluster);
    } finally {
      cluster.takingScheduledBackup = false;
    }
  }
}

async function readConfig(bucket: Bucket, seed: MachineSeed): Promise<MachineConfig> {
  const object = await bucket.read(seed.configKey);
  if (!object) throw new Error(`s3://${bucket.name}/${seed.configKey} does not exist.`);
  if (sha256(object.body) !== seed.configSha256) throw new Error(`${seed.configKey} does not match its checksum.`);
  return JSON.parse(object.body.toString());
}

export class ModelledMachines implements MachineKind {
  private readonly world: World;
  /** A configuration never changes under its key, so a group's machines share one read. */
  private readonly configs = new Map<string, Promise<MachineConfig>>();

  constructor(context: RuleContext, faults: MachineFaults) {
    this.world = { context, faults, volumes: new Map(), clusters: new Map(), members: new Set(), claimed: new Set() };
  }

  rules(): Rule[] {
    return [dataRule((clusterId) => servingCluster(this.world, clusterId)), claimRule(this.world)];
  }

  start(instance: Instance, seed: MachineSeed): Machine {
    const bucket = new Bucket(seed.bucket, this.world.context.aws.s3);
    const config = this.configs.get(seed.configKey) ?? readConfig(bucket, seed);
    this.configs.set(seed.configKey, config);
    config.catch(() => this.configs.delete(seed.configKey));
    return new ModelledMachine(this.world, instance, bucket, config);
  }

  async forgetVolume(volumeId: string): Promise<void> {
    this.world.volumes.delete(volumeId);
  }

  async stop(): Promise<void> {
    this.configs.clear();
  }
}
