// The phases of a modelled boot, reported as the agent reports them.
import { causeOf, NotReady } from '../../../lib/agent/base/errors';
import { Failure } from '../../../lib/failure';
import { keys } from '../../../lib/protocol/layout';
import type { BootReport } from '../../../lib/protocol/reports';
import type { DurationKind } from '../../endpoint/durations';
import { now, type Self } from './world';

/** A worker reports only a wait that lasts, or hundreds of them would hold up every other call. */
const QUIET_LOOKS = { 'control-plane': 0, worker: 30 };
const LOOKS_BEFORE_LOGS = 60;
/** Of the wall clock: how often a wait on the bucket looks when no member has announced anything. */
const IDLE_LOOK_MS = 1_000;

export class Progress {
  readonly report: BootReport;

  constructor(private readonly self: Self) {
    const { role, group } = self.config;
    const instanceId = self.instance.id;
    this.report = { formatVersion: 1, instanceId, role, group, status: 'running', phases: [], updatedAt: now() };
  }

  begin(name: string): void {
    this.endPhase();
    this.report.phases.push({ name, startedAt: now() });
    const fault = this.self.world.faults.on('phase-fails', this.report).find(({ phase }) => phase === name);
    if (fault) throw new Error(fault.message ?? `The phase ${name} failed, as a machine fault asked (modelled).`);
  }

  /** Lets the seeded time of some work pass, less a `part` that has passed. Only a worker's first such phase costs a write. */
  async spend(kind: DurationKind, name = this.report.group, part?: DurationKind): Promise<void> {
    const { clock, duration } = this.self.world.context;
    const seconds = duration(kind, name) - (part ? duration(part, name) : 0);
    const announced = this.report.role === 'control-plane' || this.report.phases.length === 1;
    if (seconds > 0) await Promise.all([announced && this.publish(), clock.sleep(seconds)]);
    this.self.power.throwIfAborted();
  }

  /** For a check that makes calls. As with the agent, only a `Failure` ends the wait. */
  wait<Value>(waitingFor: string, check: () => Promise<Value | false | undefined>): Promise<Value> {
    const { world, config } = this.self;
    let last: { changes?: number; at: number } | undefined;
    return this.until(waitingFor, async () => {
      const changes = world.changes.get(config.cluster.id);
      if (last && last.changes === changes && Date.now() - last.at < IDLE_LOOK_MS) return false;
      last = { changes, at: Date.now() };
      return check().catch((error: unknown) => {
        if (error instanceof Failure) throw error;
        return undefined;
      });
    });
  }

  /** Asks again until the answer is neither false nor missing, nor `NotReady`. */
  async until<Value>(
    waitingFor: string,
    look: () => Value | false | undefined | Promise<Value | false | undefined>,
  ): Promise<Value> {
    const { clock } = this.self.world.context;
    for (let looks = 0; ; looks++) {
      this.self.power.throwIfAborted();
      let value: Value | false | undefined;
      try {
        value = await look();
      } catch (error) {
        if (!(error instanceof NotReady)) throw error;
      }
      this.self.power.throwIfAborted();
      if (value) return value;
      if (this.report.waitingFor !== waitingFor && looks >= QUIET_LOOKS[this.report.role]) {
        this.report.waitingFor = waitingFor;
        await this.publish();
      }
      if (looks === LOOKS_BEFORE_LOGS) await this.sendLogs();
      // The agent looks every second. Here that is kept within bounds of the wall clock, which widen in a long wait.
      const wallSeconds = looks < 1_000 ? Math.min(0.1, Math.max(0.025, 1 / clock.scale)) : 0.5;
      await clock.sleep(wallSeconds * clock.scale);
    }
  }

  async succeed(): Promise<void> {
    this.endPhase();
    this.report.status = 'done';
    await this.publish();
    if (this.report.role === 'control-plane') await this.sendLogs();
  }

  async fail(error: unknown): Promise<void> {
    const cause = causeOf(error, 'BootFailed');
    Object.assign(this.report, { status: 'failed', waitingFor: undefined, error: cause });
    await this.sendLogs();
    await this.publish();
  }

  private async sendLogs(): Promise<void> {
    const { config, bucket, instance } = this.self;
    await bucket.writeJson(keys.logs(config.cluster.id, instance.arn), { agent: this.lines().join('\n') });
  }

  lines(): string[] {
    const { phases, waitingFor, error, status } = this.report;
    const ending = error?.message ?? (waitingFor ? `waiting for ${waitingFor}` : status);
    return [...phases.map(({ name, startedAt }) => `${startedAt} ${name}`), ending].map((line) => `[modelled] ${line}`);
  }

  private endPhase(): void {
    const phase = this.report.phases.at(-1);
    if (phase) phase.endedAt = now();
    this.report.waitingFor = undefined;
  }

  private async publish(): Promise<void> {
    const { config, bucket, instance } = this.self;
    await bucket.writeJson(keys.boot(config.cluster.id, instance.arn), { ...this.report, updatedAt: now() });
  }
}
