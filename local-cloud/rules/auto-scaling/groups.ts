import { randomUUID } from 'node:crypto';
import { type Params, structures } from '../../endpoint/call';
import { AwsError } from '../../endpoint/reply';
import { arnOf } from '../../machines/events';
import { type Group, invalid, type Member, type ScalingContext } from './group';
import { Scaler } from './scaler';
import { applySettings, attachTargetGroups, putHook, putTag } from './settings';

/** The account's groups, by name. */
export class Groups {
  private readonly scalers = new Map<string, Scaler>();

  constructor(readonly context: ScalingContext) {
    context.instances.onChange((instance) => {
      this.scalers.get(instance.tags['aws:autoscaling:groupName'] ?? '')?.follow(instance);
    });
  }

  all(): Group[] {
    return [...this.scalers.values()].map(({ group }) => group);
  }

  named(name = ''): Scaler {
    const scaler = this.scalers.get(name);
    if (!scaler) throw invalid(`AutoScalingGroup name not found - AutoScalingGroup '${name}' not found`);
    return scaler;
  }

  holding(instanceId = ''): { scaler: Scaler; member: Member } {
    for (const scaler of this.scalers.values()) {
      const member = scaler.group.members.get(instanceId);
      if (member) return { scaler, member };
    }
    throw invalid(`Instance Id not found - No managed instance found for instance ID: ${instanceId}`);
  }

  async create(params: Params): Promise<void> {
    const name = params.AutoScalingGroupName ?? '';
    if (!/^[^:]{1,255}$/.test(name)) throw invalid('AutoScalingGroupName must be 1 to 255 characters, with no colon.');
    const group: Group = {
      name,
      arn: arnOf('autoscaling', this.context.region, `autoScalingGroup:${randomUUID()}:autoScalingGroupName/${name}`),
      createdAt: new Date().toISOString(),
      settings: {},
      min: Number.NaN,
      max: Number.NaN,
      desired: 0,
      places: [],
      tags: new Map(),
      hooks: new Map(),
      suspended: new Set(),
      targetGroups: new Set(),
      members: new Map(),
      activities: [],
      deleting: false,
    };
    for (const tag of structures(params, 'Tags.member')) putTag(group, tag);
    for (const hook of structures(params, 'LifecycleHookSpecificationList.member')) putHook(group, hook);
    await applySettings(this.context, group, params);
    await attachTargetGroups(this.context, group, params);
    const existing = this.scalers.get(name)?.group;
    if (existing) {
      const state = existing.deleting ? ' and is pending delete' : '';
      throw new AwsError('AlreadyExists', `AutoScalingGroup by this name already exists${state} - ${name}`);
    }
    const scaler = new Scaler(this.context, group);
    this.scalers.set(name, scaler);
    scaler.reconcile();
  }

  delete({ AutoScalingGroupName, ForceDelete }: Params): void {
    const scaler = this.named(AutoScalingGroupName);
    const { group } = scaler;
    if (group.deleting) return;
    // SDK DeleteAutoScalingGroup: without ForceDelete, a group must have no instance and no activity in progress.
    if (ForceDelete !== 'true' && group.members.size > 0) {
      const busy = group.activities.some((activity) => !activity.EndTime);
      const reason = busy ? 'scaling activities in progress for' : 'instances or pending Spot instance request(s) in';
      const message = `You cannot delete an AutoScalingGroup while there are ${reason} the group.`;
      throw new AwsError(busy ? 'ScalingActivityInProgress' : 'ResourceInUse', message);
    }
    scaler.delete(() => {
      if (this.scalers.get(group.name) === scaler) this.scalers.delete(group.name);
    });
  }
}
