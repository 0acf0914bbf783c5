import { setTimeout as delay } from 'node:timers/promises';
import { isDenied } from '../../aws/errors';
import { Failure, messageOf } from '../../failure';
import type { Revisions } from '../../protocol/component-settings';
import { keys } from '../../protocol/layout';
import type { BootReport } from '../../protocol/reports';
import { redact } from '../../redact';
import { log } from './context';
import { causeOf, isRetryable } from './errors';
import { Files } from './files';
import type { Host } from './host';
import { LockLost } from './locks';
import { type Destination, sendLogs } from './logs';
import { paths } from './paths';

const POLL_MS = 1_000;
/** A new role can be refused for this long, and an API server that has just started can stumble. */
const PATIENCE_MS = 180_000;
/** For errors of no known kind. */
const ATTEMPTS = 3;
const LOGS_EVERY_MS = 60_000;
const LAST_FAILURE = `${paths.state}/boot-failure.json`;

/** Runs the phases of a boot, and tells the workflow of each. */
export class Progress {
  private readonly report: BootReport;
  private readonly files: Files;
  /** The failure of the last attempt. It stays in the report until its phase has passed, so no poll can miss it. */
  private earlier: BootReport | undefined;
  private sending: Promise<void> = Promise.resolve();
  private sent = '';

  constructor(
    private readonly host: Host,
    private readonly to: Destination,
    machine: Pick<BootReport, 'instanceId' | 'role' | 'group'>,
  ) {
    this.report = { formatVersion: 1, ...machine, status: 'running', phases: [], updatedAt: '' };
    this.files = new Files(host.root);
  }

  /** The work must be safe to repeat: it is tried again after any error but a `Failure`. */
  async phase<T>(name: string, work: () => Promise<T>): Promise<T> {
    if (this.report.phases.length === 0) this.earlier = await this.files.json<BootReport>(LAST_FAILURE);
    const phase: BootReport['phases'][number] = { name, startedAt: new Date().toISOString() };
    this.report.phases.push(phase);
    log(`Phase ${name}`);
    this.note(undefined);

    // On a timer, so that a phase that hangs has logs too.
    const timer = setInterval(() => sendLogs(this.host, this.to), LOGS_EVERY_MS);
    const onRetry = (error: unknown): void => this.note(`another try, after: ${messageOf(error)}`);
    const result = await withPatience(work, onRetry).finally(() => clearInterval(timer));
    phase.endedAt = new Date().toISOString();
    if (this.earlier?.phases.at(-1)?.name === name) await this.forgetFailure();
    return result;
  }

  /** Polls until `check` gives a value. Its errors count as "not yet", but for a `Failure`, a lost lock or a lasting denial. */
  async wait<T>(what: string, seconds: number, check: () => Promise<T | undefined | false>): Promise<T> {
    const deadline = Date.now() + seconds * 1000;
    let deniedSince: number | undefined;
    for (;;) {
      let state = what;
      try {
        const value = await check();
        if (value !== undefined && value !== false) return value;
        deniedSince = undefined;
      } catch (error) {
        deniedSince = isDenied(error) ? (deniedSince ?? Date.now()) : undefined;
        if (deniedSince && Date.now() - deniedSince > PATIENCE_MS) {
          const { code, message, hint } = causeOf(error, 'AccessDenied');
          throw new Failure(code, message, hint, { cause: error });
        }
        if (error instanceof Failure || error instanceof LockLost) throw error;
        state = `${what} (${messageOf(error)})`;
      }
      if (Date.now() > deadline) {
        throw new Failure(
          'BootTimedOut',
          `Waited ${seconds} s for ${state}.`,
          "Run `slipway diagnose` for the machine's logs.",
        );
      }
      this.note(state);
      await delay(POLL_MS);
    }
  }

  /** Before anything that needs more than the bucket and the VPC. */
  async waitForWayOut(): Promise<void> {
    const { wayOut } = this.host;
    if (!wayOut || wayOut.isOpen) return;
    this.note("the subnet's way out");
    await wayOut.opened();
    this.note(undefined);
  }

  /** So that a workflow can stage that image. */
  runsEtcd(tag: string | undefined): void {
    this.report.etcdTag = tag;
  }

  /** So that a workflow can tell this boot from the one before a restore. */
  startsIn(generation: number): void {
    this.report.generation = generation;
  }

  /** So that a workflow can tell a failure of settings that the user has mended since. */
  tries(settings: Revisions): void {
    this.report.settings = settings;
  }

  /** So that a workflow can tell a failure from before the quota was raised. */
  hasQuota(etcdQuotaMiB: number): void {
    this.report.etcdQuotaMiB = etcdQuotaMiB;
  }

  async done(): Promise<void> {
    await this.forgetFailure();
    await this.finish({ status: 'done' });
    // A node that has joined may still never be ready.
    await sendLogs(this.host, this.to);
  }

  async fail(error: unknown): Promise<void> {
    const cause = causeOf(error, 'BootFailed');
    // The log reaches the console, which more people may read than the bucket, and a script may print anything.
    log(
      `Failed: ${cause.code === 'UserDataFailed' ? `a script, whose output is in ${paths.state}/user-data` : cause.message}`,
    );
    await sendLogs(this.host, this.to);
    await this.finish({ status: 'failed', error: cause });
    await this.files.write(LAST_FAILURE, JSON.stringify(this.report));
  }

  private async forgetFailure(): Promise<void> {
    this.earlier = undefined;
    await this.files.remove(LAST_FAILURE);
  }

  private async finish(end: Pick<BootReport, 'status' | 'error'>): Promise<void> {
    await this.sending;
    Object.assign(this.report, end, { waitingFor: undefined });
    await withPatience(() => this.send());
  }

  /** Sent in the background: a slow bucket must not slow the boot. */
  private note(waitingFor: string | undefined): void {
    const text = waitingFor && redact(waitingFor);
    if (text && text !== this.report.waitingFor) log(`Waiting for ${text}`);
    this.report.waitingFor = text;
    if (this.earlier) return;
    this.sending = this.sending.then(() => this.send()).catch((error) => log(`Could not report: ${messageOf(error)}`));
  }

  private async send(): Promise<void> {
    const content = JSON.stringify(this.report);
    if (content === this.sent) return;
    const { bucket, clusterId, instanceArn } = this.to;
    await bucket.writeJson(keys.boot(clusterId, instanceArn), { ...this.report, updatedAt: new Date().toISOString() });
    this.sent = content;
  }
}

/** Repeats work whose error may pass. */
export async function withPatience<T>(work: () => Promise<T>, onRetry?: (error: unknown) => void): Promise<T> {
  let firstErrorAt: number | undefined;
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      firstErrorAt ??= Date.now();
      const mayPass = (isRetryable(error) || isDenied(error)) && Date.now() - firstErrorAt < PATIENCE_MS;
      if (error instanceof Failure || (!mayPass && attempt >= ATTEMPTS)) throw error;
      onRetry?.(error);
      await delay(POLL_MS);
    }
  }
}
