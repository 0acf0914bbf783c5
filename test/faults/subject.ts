// One cluster under test, from its create to its purge. The observer looks after each of its steps.
import { faultOf } from './faults';
import { Observer } from './observer';
import { type Backup, type Request, send, takeBackup } from './requests';
import { type Shape, specOf } from './shapes';
import { bePatientAgain } from './sicken';
import type { Site } from './site';
import { type Finding, trace } from './tally';

export interface Trouble {
  /** As `local faults` takes them. */
  faults?: object[];
  /** Gets each write of the workflow to the table, which waits for it. */
  onWrite?(write): Promise<unknown>;
  /** The next request follows the operation's end at once, while machines may still come and go. */
  hurried?: boolean;
}

export interface Outcome {
  /** `running` if it hangs. */
  status: 'refused' | 'succeeded' | 'failed' | 'cancelled' | 'running';
  /** Absent if it succeeded, and left the cluster ready or deleted. */
  problem?: string;
  operation?;
  /** Of the stack's functions. */
  calls;
}

let born = 0;

export class Subject {
  readonly name = `c${++born}`;
  readonly observer: Observer;
  /** What has been done to it, for a finding's report. */
  readonly story: string[] = [];
  /** What its last successful create or apply asked for. */
  shape: Shape;
  /** What was asked for since, newest first. */
  private unfinished: Shape[] = [];
  private readonly shapes = new WeakMap<Request, Shape>();
  private purged = false;

  constructor(
    readonly site: Site,
    shape: Shape,
  ) {
    this.shape = shape;
    this.observer = new Observer(site, this.name);
  }

  /** A delete has been accepted, so nothing else will be. */
  get doomed(): boolean {
    return this.site.doomed.has(this.name);
  }

  get isReady(): boolean {
    return this.observer.cluster?.phase === 'ready';
  }

  /** Stopped, wholly or in part. Only a start leads back. */
  get isAsleep(): boolean {
    const { phase, pending } = this.observer.cluster ?? {};
    return phase === 'stopped' || pending?.[0]?.name === 'stop';
  }

  /** The request for a shape. */
  asking(shape: Shape, how: 'create' | 'apply' = 'apply'): Request {
    const request = { send: how, document: { metadata: { name: this.name }, spec: specOf(shape) } };
    this.shapes.set(request, shape);
    return request;
  }

  report(verdict: Finding['verdict'], detail: unknown): void {
    this.observer.findings.push({ verdict, detail });
  }

  async perform(request: Request, { faults = [], onWrite, hurried }: Trouble = {}): Promise<Outcome> {
    const { site, name, observer } = this;
    const shape = this.shapes.get(request);
    await observer.before(request);
    const recorded = site.record();
    const run = async () => {
      const { operation, refusal } = await send(site, name, request);
      if (request.send === 'delete' && operation) site.doomed.add(name);
      const ended = operation && (await site.follow(operation));
      if (ended?.status === 'running') await this.cancel();
      if (!hurried) await site.settle();
      return { operation: ended, refusal };
    };
    const { operation, refusal } = await site.under(faults, run, onWrite && { cluster: name, onWrite });
    const calls = await recorded();
    const status = operation?.status ?? 'refused';
    if ('sick' in request) await bePatientAgain(this);
    if ('maintains' in request) await site.removeFromRecord(name, 'spec.maintenance');
    // Other operations wait for a sick node that no auto repair has chosen.
    if ('sick' in request && operation?.kind !== 'auto-repair') await site.machineFaults(name);
    await observer.after(request, status);

    if (shape && operation) this.unfinished.unshift(shape);
    if (shape && status === 'succeeded') Object.assign(this, { shape, unfinished: [] });
    if (request.send === 'delete' && request.purge && status === 'succeeded') this.purged = true;
    const problem = refusal ?? this.problemOf(operation);
    const asked = JSON.stringify(shape ?? { ...request, send: undefined });
    this.story.push(`${request.send} ${asked}: ${operation?.id ?? ''} ${problem ?? status}`);
    trace(`${site.home} ${name} ${calls.length} calls, ${calls.filter(faultOf).length} struck: ${this.story.at(-1)}`);
    if (status === 'running') this.report('stuck', problem);
    return { status, problem, operation, calls };
  }

  private problemOf({ kind, status, error, steps }): string | undefined {
    const { cluster } = this.observer;
    if (status === 'succeeded') {
      if (!cluster || cluster.phase === (kind === 'stop' ? 'stopped' : 'ready')) return undefined;
      return `succeeded, but the cluster is ${cluster.phase}: ${JSON.stringify(cluster.validation?.failures)}`;
    }
    const open = steps.filter((step) => step.status !== 'succeeded');
    const where = open.map(({ name, waitingFor }) => (waitingFor ? `${name} (${waitingFor})` : name));
    return `${status} in [${where.join(', ')}]: ${error?.code} ${error?.message}`;
  }

  /** A request that has no reason to fail. */
  async expectSuccess(request: Request, trouble?: Trouble): Promise<Outcome> {
    const outcome = await this.perform(request, trouble);
    if (outcome.problem) this.report('failed', outcome.problem);
    return outcome;
  }

  /** The cluster is used just before and just after. Gives the operation, if there was one to cancel. */
  async cancel() {
    await this.observer.use();
    const { status, body } = await this.site.ask('POST', `/clusters/${this.name}/cancel`);
    if (status !== 200) return undefined;
    await this.observer.cancelled();
    return body;
  }

  /** Writes and volumes follow the backup, so that a restore of it has something to drop and something to forget. */
  async backUp(): Promise<Backup | undefined> {
    const serves = await this.observer.use();
    const holds = this.observer.acknowledged;
    const id = serves ? await takeBackup(this.site, this.name) : undefined;
    await this.observer.use({ moreVolumes: true });
    this.story.push(`backup: ${id}`);
    return id && { id, holds };
  }

  /** Ends one machine, as a failing host would. */
  async lose(role: 'member' | 'worker'): Promise<void> {
    const victim = (await this.observer.running()).find(
      ({ pool }) => (pool === 'control-plane') === (role === 'member'),
    );
    if (!victim) return;
    this.observer.noteLoss([victim.id]);
    await this.site.aws.ec2.terminateInstances({ InstanceIds: [victim.id] });
    this.story.push(`lost the ${role} ${victim.id}`);
  }

  /** Some command must lead to ready or to deleted: the last spec that was accepted, an earlier one, or a delete. */
  async bringToRest(trouble?: Trouble): Promise<void> {
    if (!this.observer.cluster) return;
    if (this.isAsleep && !(await this.perform({ send: 'start' }, trouble)).problem) return;
    const commands: Request[] = this.doomed
      ? [{ send: 'delete', purge: false }]
      : [...new Set([...this.unfinished, this.shape])].map((shape) => this.asking(shape));
    for (const command of commands) if (!(await this.perform(command, trouble)).problem) return;
    this.report('stuck', `no command leads to ${this.doomed ? 'deleted' : 'ready'}`);
  }

  async purge(): Promise<void> {
    if (this.purged || !this.observer.hasExisted) return;
    const { problem } = await this.perform({ send: 'delete', purge: true });
    if (problem) this.report('stuck', `it cannot be purged: ${problem}`);
  }

  /** The findings since the last call, each with the steps that led to it. */
  takeFindings(): Finding[] {
    return this.observer.findings.splice(0).map((finding) => ({ ...finding, story: this.story.slice(-6) }));
  }
}
