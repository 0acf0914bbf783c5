// Watches one cluster from outside. It shares no decision with the product: it knows what was asked and what the API
// answered, and sees the rest through AWS's ordinary APIs and the modelled machines' data.
import type { Request } from '../requests';
import { poll, type Site } from '../site';
import type { Finding } from '../tally';
import { Kept } from './kept';
import { differences, distrust, type Machine, Machines } from './machines';
import { Writes } from './writes';

/** A member that has just been replaced needs a moment to serve. */
const BOOT_MS = 20_000;

/** Of the machines that ran before a step. */
interface Leave {
  may: string[];
  must: string[];
}

export class Observer {
  readonly findings: Finding[] = [];
  readonly kept: Kept;
  /** As the API last gave it. Absent before its create and after its delete. */
  cluster;
  /** As of the last look. */
  machines: Machine[] = [];
  private readonly writes: Writes;
  private readonly ec2: Machines;
  private id?: string;
  private leave: Leave = { may: [], must: [] };
  /** The machines that a roll which was cut short set out to replace. */
  private rolling?: string[];
  /** The workers and the cluster CA from before the open rotation. */
  private rotating?: { workers: string[]; ca?: string };
  private readonly ended = new Set<string>();
  /** Someone has changed the account, and nothing has mended it yet. */
  private meddled = false;
  private deleting?: { purge: boolean; toBackUp: string[] };

  constructor(
    private readonly site: Site,
    private readonly name: string,
  ) {
    this.kept = new Kept(site);
    this.ec2 = new Machines(site, name);
    this.writes = new Writes(site, (detail) => this.findings.push({ verdict: 'lost', detail }));
  }

  get acknowledged(): string[] {
    return this.writes.acknowledged;
  }

  get hasExisted(): boolean {
    return this.id !== undefined;
  }

  running(): Promise<Machine[]> {
    return this.ec2.list();
  }

  /** Uses the cluster as its workloads would, if its API serves: reads, writes, and at first makes volumes. */
  async use({ moreVolumes = false } = {}): Promise<boolean> {
    this.id ??= (await this.site.ask('GET', `/clusters/${this.name}`)).body.id;
    if (!this.id || !(await this.writes.use(this.id))) return false;
    if (!this.deleting && (moreVolumes || this.kept.retained.length === 0)) await this.kept.addVolumes(this.id);
    return true;
  }

  /** The test itself has ended these machines. With `lasting`, Auto Scaling does not bring them back. */
  noteLoss(ids: string[], lasting = false): void {
    for (const id of ids) this.ended.add(id);
    this.meddled ||= lasting;
    if (this.deleting) this.deleting.toBackUp = [];
  }

  async before(request: Request): Promise<void> {
    const all = this.machines.map(({ id }) => id);
    const wasReady = this.cluster?.phase === 'ready';
    if (request.send === 'apply') {
      const { body } = await this.site.ask('POST', `/clusters/${this.name}/plan`, request.document);
      const named = (body.machines ?? []).filter(({ action }) => action !== 'restart').map(({ id }) => id);
      this.leave = { may: named, must: named };
    } else if (request.send === 'roll') {
      this.rolling ??= all;
      this.leave = { may: all, must: this.rolling };
    } else if (request.send === 'rotate') {
      const workers = this.machines.filter(({ pool }) => pool !== 'control-plane').map(({ id }) => id);
      const { rotation } = this.cluster ?? {};
      const begins = 'keys' in request.body;
      if (begins && (!rotation || rotation.completedAt))
        this.rotating = { workers, ca: this.machines.find(({ keys }) => keys)?.keys.uses[0] };
      // Like a roll, it also replaces what an unfinished operation has left due.
      this.leave = { may: wasReady ? (begins ? workers : []) : all, must: this.rotating?.workers ?? [] };
    } else if (request.send === 'sweep' && request.sick) {
      this.leave = { may: [request.sick], must: [] };
    } else if (request.send === 'sweep' && request.maintains) {
      const workers = this.machines.filter(({ pool }) => pool === 'default').map(({ id }) => id);
      this.leave = { may: workers, must: [] };
    } else if (request.send === 'stop') {
      // Auto Scaling goes on ending them after a cancel.
      for (const id of all) this.ended.add(id);
    } else if (request.send === 'restore') {
      this.writes.restoreBegins(request.backup.holds);
      this.leave = { may: all, must: [] };
    } else if (request.send === 'delete') {
      const toBackUp = this.deleting?.toBackUp ?? (wasReady ? this.acknowledged : []);
      this.deleting = { toBackUp, purge: request.purge || Boolean(this.deleting?.purge) };
    }
  }

  /** The moment at which a cancel has been answered. */
  async cancelled(): Promise<void> {
    this.writes.restoreEnds('cancelled');
    await this.use();
    this.report('lost', distrust(await this.ec2.list()));
  }

  async after(request: Request, status: string): Promise<void> {
    const succeeded = status === 'succeeded';
    this.writes.restoreEnds(status);
    if (!succeeded) this.leave.must = [];
    if (succeeded && ['apply', 'roll', 'rotate', 'sweep'].includes(request.send)) this.meddled = false;
    if (succeeded && ['apply', 'roll', 'rotate'].includes(request.send)) this.rolling = undefined;
    await this.look();
    if (succeeded && request.send === 'apply') this.expectMachines(request.document.spec);
    if (succeeded && request.send === 'rotate') this.expectKeys('complete' in request.body);
    if (succeeded && request.send === 'stop') await this.expectStopped();
    if (succeeded && request.send === 'delete') await this.expectDeleted();
  }

  /** What must hold after every step, also after a step of another cluster. */
  async look(): Promise<void> {
    const { status, body } = await this.site.ask('GET', `/clusters/${this.name}`);
    this.cluster = status === 200 && body.phase !== 'deleted' ? body : undefined;
    this.id ??= this.cluster?.id;
    const earlier = this.machines;
    this.machines = await this.ec2.list();
    if (!this.deleting) this.expectReplaced(earlier);
    this.report('lost', distrust(this.machines));
    this.leave = { may: [], must: [] };

    const saysReady = this.cluster?.phase === 'ready' && !this.meddled;
    const serves = await poll(() => this.use(), saysReady ? BOOT_MS : 0);
    if (saysReady && !serves) this.report('falsely ready', ['no API serves']);
    if (saysReady) this.expectMachines(this.cluster.spec);
    if (this.id && !this.deleting?.purge) this.report('lost', await this.kept.gone(this.id, Boolean(this.deleting)));
  }

  private report(verdict: Finding['verdict'], details: string[]): void {
    if (details.length > 0) this.findings.push({ verdict, detail: details.join('; ') });
  }

  private expectMachines(spec): void {
    this.report('falsely ready', differences(this.machines, spec));
  }

  private expectKeys(isComplete: boolean): void {
    const old = this.rotating?.ca;
    const wrong = this.machines.filter(
      ({ keys }) => keys && (keys.uses[0] === old || keys.trusts.includes(old) === isComplete),
    );
    this.report(
      'falsely ready',
      wrong.map(({ id }) => `${id} is wrong about the old CA`),
    );
  }

  private expectReplaced(earlier: Machine[]): void {
    const { may, must } = this.leave;
    const runs = (id: string) => this.machines.some((each) => each.id === id);
    const unnamed = earlier.filter(({ id }) => !runs(id) && !may.includes(id) && !this.ended.has(id));
    this.report('unplanned', [
      ...unnamed.map(({ id, pool }) => `${id} of ${pool} has gone, and was not named`),
      ...must.filter(runs).map((id) => `${id} was named, and still runs`),
    ]);
  }

  private async expectStopped(): Promise<void> {
    const Filter = [{ Name: 'tag:slipway:cluster-name', Values: [this.name] }];
    const { NatGateways = [] } = await this.site.aws.ec2.describeNatGateways({ Filter });
    const gateways = NatGateways.filter(({ State }) => State !== 'deleted').map(({ NatGatewayId }) => NatGatewayId);
    const left = [...this.machines.map(({ id }) => id), ...gateways];
    this.report(
      'leaked',
      left.map((id) => `${id} still runs in a stopped cluster`),
    );
  }

  private async expectDeleted(): Promise<void> {
    this.report(
      'leaked',
      this.machines.map(({ id }) => `${id} still runs`),
    );
    if (this.deleting.purge) return;
    const missing = await this.kept.notBackedUp(this.deleting.toBackUp);
    this.report('lost', missing.length > 0 ? [`the last backup lacks [${missing}]`] : []);
  }
}
