// Keeps one group at its desired capacity.
import { messageOf } from '../../../lib/failure';
import { durationName, type Instance, isAlive } from '../../machines/instances';
import {
  type Activity,
  endActivity,
  type Group,
  isLeaving,
  type Member,
  type Place,
  type ScalingContext,
  startActivity,
  tagsOf,
} from './group';
import { launch, nextPurchase } from './launch';
import { dropActions, passHooks } from './lifecycle';

const BELOW_CAPACITY = 'an instance was started in response to a difference between desired and actual capacity';
const UNHEALTHY = 'an instance was taken out of service in response to a health check';

export class Scaler {
  private launching = false;
  private failures = 0;
  /** Instances that go together are terminated by one call. */
  private readonly doomed: string[] = [];
  private cancelLaunch?: () => void;
  /** Set while the group is being deleted, once the least time for that has passed. */
  private onEmpty?: () => void;

  constructor(
    private readonly context: ScalingContext,
    readonly group: Group,
  ) {}

  /** Starts whatever the group's state now calls for. */
  reconcile(): void {
    const { group } = this;
    if (!['Terminate', 'ReplaceUnhealthy'].some((process) => group.suspended.has(process))) {
      for (const member of this.staying()) if (!member.healthy) this.remove(member, UNHEALTHY);
    }
    while (!group.suspended.has('Terminate') && this.missing() < 0) {
      const member = this.nextToGo();
      if (!member) break;
      this.remove(member, 'an instance was taken out of service in response to a change of desired capacity');
    }
    if (this.launching) return;
    if (this.missing() > 0 && !group.suspended.has('Launch')) this.scheduleLaunch();
    if (group.members.size === 0) this.onEmpty?.();
  }

  follow(instance: Instance): void {
    const member = this.group.members.get(instance.id);
    if (!member) return;
    if (instance.state === 'running' && member.state === 'Pending') void this.admit(member);
    if (!isAlive(instance)) member.healthy = false;
    if (instance.state === 'terminated') {
      // What kept a launch from working may have been this instance's hold on an interface.
      this.retrySoon();
      if (member.state === 'Terminating:Proceed') this.forget(member);
    }
    this.reconcile();
  }

  /** Forgets the pause that failed launches have earned. */
  retrySoon(): void {
    if (this.failures === 0 || this.context.latency === 'aws') return;
    this.cancelLaunch?.();
    this.cancelLaunch = undefined;
    this.failures = 0;
  }

  remove(member: Member, cause: string): Activity {
    if (isLeaving(member)) return member.activity;
    endActivity(member.activity, 'Cancelled', 'Instance became unhealthy while waiting for it to be in service.');
    member.state = 'Terminating';
    dropActions(member);
    const { id, zone, subnetId } = member.instance;
    member.activity = startActivity(this.group, `Terminating EC2 instance: ${id}`, cause, { zone, subnetId });
    void this.terminate(member);
    return member.activity;
  }

  /** SDK DeleteAutoScalingGroup: terminates the instances, and drops their lifecycle actions. */
  delete(done: () => void): void {
    const { group } = this;
    const kind = group.members.size ? 'groupDelete' : 'groupLaunch';
    Object.assign(group, { deleting: true, min: 0, max: 0, desired: 0 });
    group.hooks.clear();
    group.suspended.clear();
    for (const member of group.members.values()) {
      member.protectedFromScaleIn = false;
      dropActions(member);
      if (member.state === 'Standby') this.remove(member, 'the group was deleted');
    }
    this.reconcile();
    this.context.clock.after(this.context.duration(kind, this.name()), () => {
      this.onEmpty = done;
      this.reconcile();
    });
  }

  private name(): string {
    return durationName(tagsOf(this.group), this.group.name);
  }

  /** The members that count towards the capacity. */
  private staying(): Member[] {
    return [...this.group.members.values()].filter((member) => !isLeaving(member) && member.state !== 'Standby');
  }

  private missing(): number {
    return this.group.desired - this.staying().length;
  }

  private countIn(zone: string): number {
    return this.staying().filter((member) => member.instance.zone === zone).length;
  }

  /** The default termination policy: the fullest zone, then the oldest template version, then the oldest instance. */
  private nextToGo(): Member | undefined {
    const counts = new Map(this.group.places.map(({ zone }) => [zone, this.countIn(zone)]));
    const crowd = (member: Member): number => counts.get(member.instance.zone) ?? Number.MAX_SAFE_INTEGER;
    return this.staying()
      .filter((member) => !member.protectedFromScaleIn)
      .sort((a, b) => crowd(b) - crowd(a) || Number(a.template.Version) - Number(b.template.Version))[0];
  }

  /** How many instances each place gets, so that the zones end up level. After a failure, one place gets one. */
  private spread(): Map<Place, number> {
    const { places } = this.group;
    const counts = new Map(places.map(({ zone }) => [zone, this.countIn(zone)]));
    const emptiest = (): Place[] => places.toSorted((a, b) => (counts.get(a.zone) ?? 0) - (counts.get(b.zone) ?? 0));
    const plan = new Map<Place, number>();
    for (let left = this.failures ? Math.min(1, this.missing()) : this.missing(); left > 0; left--) {
      const place = emptiest()[this.failures % places.length];
      if (!place) break;
      plan.set(place, (plan.get(place) ?? 0) + 1);
      counts.set(place.zone, (counts.get(place.zone) ?? 0) + 1);
    }
    return plan;
  }

  private scheduleLaunch(): void {
    const { clock, duration, latency } = this.context;
    // An estimate: AWS does not say how soon it tries again.
    const backoff = Math.min(60, (latency === 'aws' ? 15 : 0.25) * 2 ** this.failures);
    const seconds = this.failures ? backoff : duration('groupLaunch', this.name());
    this.cancelLaunch ??= clock.after(seconds, async () => {
      this.cancelLaunch = undefined;
      this.launching = true;
      for (const [place, count] of this.spread()) {
        if (this.missing() < count || this.group.suspended.has('Launch')) break;
        if (!(await this.launchIn(place, count))) break;
      }
      this.launching = false;
      this.reconcile();
    });
  }

  private async launchIn(place: Place, count: number): Promise<boolean> {
    const { group } = this;
    const next = nextPurchase(group, count);
    try {
      const { instances, template } = await launch(this.context, group, { ...next, place, failures: this.failures });
      for (const instance of instances) {
        const activity = startActivity(group, `Launching a new EC2 instance: ${instance.id}`, BELOW_CAPACITY, place);
        activity.StatusCode = 'PreInService';
        const protectedFromScaleIn = group.settings.NewInstancesProtectedFromScaleIn === 'true' && !group.deleting;
        const member = { instance, template, activity, protectedFromScaleIn, healthy: true, market: next.market };
        group.members.set(instance.id, { ...member, state: 'Pending', actions: new Set() });
      }
      for (const instance of instances) this.follow(instance);
      this.failures = 0;
      return next.count === count;
    } catch (error) {
      this.failures++;
      // SDK DescribeScalingActivities: a failed launch is an activity with a StatusMessage.
      const message = `${messageOf(error).replace(/\.?$/, '.')} Launching EC2 instance failed.`;
      const description = `Launching a new EC2 instance.  Status Reason: ${message}`;
      const activity = startActivity(group, description, BELOW_CAPACITY, place);
      endActivity(activity, 'Failed', message);
      this.announce('Launch Unsuccessful', activity);
      return false;
    }
  }

  private async admit(member: Member): Promise<void> {
    const passed = await passHooks(this.context, this.group, member, 'launch');
    if (isLeaving(member)) return;
    if (passed) {
      member.state = 'InService';
      endActivity(member.activity, 'Successful');
      this.announce('Launch Successful', member.activity, member.instance);
    } else {
      endActivity(member.activity, 'Cancelled', "Instance failed to complete user's Lifecycle Action.");
      this.remove(member, 'an instance was taken out of service in response to a launch failure');
      this.reconcile();
    }
  }

  /** Hooks hold even an instance that EC2 has already ended. */
  private async terminate(member: Member): Promise<void> {
    await passHooks(this.context, this.group, member, 'terminate');
    member.state = 'Terminating:Proceed';
    member.activity.StatusCode = 'InProgress';
    if (member.instance.state === 'terminated') {
      this.forget(member);
      this.reconcile();
      return;
    }
    if (this.doomed.push(member.instance.id) === 1) this.context.clock.after(0, () => this.endDoomed());
  }

  private async endDoomed(): Promise<void> {
    const InstanceIds = this.doomed.splice(0);
    const attempt = (): Promise<unknown> =>
      this.context.aws.ec2.terminateInstances({ InstanceIds }).catch(() => this.context.clock.after(5, attempt));
    await attempt();
  }

  private forget(member: Member): void {
    this.group.members.delete(member.instance.id);
    endActivity(member.activity, 'Successful');
    this.announce('Terminate Successful', member.activity, member.instance);
  }

  private announce(what: string, activity: Activity, instance?: Instance): void {
    const resources = [this.group.arn, ...(instance ? [instance.arn] : [])];
    const detail = { ...activity, Details: JSON.parse(activity.Details), EC2InstanceId: instance?.id ?? '' };
    this.context.emit('aws.autoscaling', `EC2 Instance ${what}`, resources, detail);
  }
}
