import { randomUUID } from 'node:crypto';
import type { Params } from '../../endpoint/call';
import { AwsError } from '../../endpoint/reply';
import type { RuleContext } from '../../endpoint/rule';
import type { Emit } from '../../machines/events';
import type { MachineFaults } from '../../machines/faults';
import type { Instance, Instances } from '../../machines/instances';

export interface ScalingContext extends RuleContext {
  instances: Instances;
  faults: MachineFaults;
  emit: Emit;
}

export type LifecycleState =
  'Pending' | 'Pending:Wait' | 'InService' | 'Standby' | 'Terminating' | 'Terminating:Wait' | 'Terminating:Proceed';

export interface Activity {
  ActivityId: string;
  AutoScalingGroupName: string;
  Description: string;
  Cause: string;
  StartTime: string;
  EndTime?: string;
  StatusCode: 'PreInService' | 'InProgress' | 'MidLifecycleAction' | 'Successful' | 'Failed' | 'Cancelled';
  StatusMessage?: string;
  Progress: number;
  Details: string;
}

/** A lifecycle hook's hold on an instance. */
export interface LifecycleAction {
  hookName: string;
  token: string;
  heartbeat(): void;
  complete(result: string): void;
}

export interface Member {
  instance: Instance;
  state: LifecycleState;
  healthy: boolean;
  market: 'on-demand' | 'spot';
  protectedFromScaleIn: boolean;
  template: { LaunchTemplateId: string; LaunchTemplateName: string; Version: string };
  /** Its launch or its termination. */
  activity: Activity;
  actions: Set<LifecycleAction>;
}

/** Where a group may launch. There is no subnet when the template names an interface. */
export interface Place {
  zone: string;
  subnetId?: string;
}

export interface Group {
  name: string;
  arn: string;
  createdAt: string;
  /** The parameters of the create call and of later updates, as they were sent. */
  settings: Params;
  min: number;
  max: number;
  desired: number;
  places: Place[];
  tags: Map<string, { value: string; propagate: boolean }>;
  hooks: Map<string, Params>;
  suspended: Set<string>;
  /** Only their ARNs: no instance is registered with them. */
  targetGroups: Set<string>;
  members: Map<string, Member>;
  /** Newest first. */
  activities: Activity[];
  deleting: boolean;
}

export function invalid(message: string): AwsError {
  return new AwsError('ValidationError', message);
}

export function isLeaving(member: Member): boolean {
  return member.state.startsWith('Terminating');
}

export function tagsOf(group: Group): Record<string, string> {
  return Object.fromEntries([...group.tags].map(([key, { value }]) => [key, value]));
}

export function startActivity(group: Group, Description: string, cause: string, place?: Place): Activity {
  const StartTime = new Date().toISOString();
  const activity: Activity = {
    ActivityId: randomUUID(),
    AutoScalingGroupName: group.name,
    Description,
    Cause: `At ${StartTime} ${cause}.`,
    StartTime,
    StatusCode: 'InProgress',
    Progress: 30,
    Details: JSON.stringify({ 'Subnet ID': place?.subnetId, 'Availability Zone': place?.zone }),
  };
  group.activities.unshift(activity);
  return activity;
}

export function endActivity(activity: Activity, StatusCode: Activity['StatusCode'], StatusMessage?: string): void {
  if (activity.EndTime) return;
  Object.assign(activity, { StatusCode, StatusMessage, Progress: 100, EndTime: new Date().toISOString() });
}
