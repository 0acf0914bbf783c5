// Creating an Auto Scaling group, and bringing one back to what is wanted.

import {
  CreateAutoScalingGroupCommand,
  CreateOrUpdateTagsCommand,
  DeleteTagsCommand,
  DescribeLifecycleHooksCommand,
  type LifecycleHookSpecification,
  PutLifecycleHookCommand,
  ResumeProcessesCommand,
  SuspendProcessesCommand,
  type Tag,
  UpdateAutoScalingGroupCommand,
  type UpdateAutoScalingGroupCommandInput,
} from '@aws-sdk/client-auto-scaling';
import { autoScaling } from '../../aws/auto-scaling';
import { unless } from '../../aws/errors';
import { isMemberName } from '../../spec/groups';
import { DRAIN_HOOK } from '../../spec/values/terms';
import { changes } from '../shared/differences';
import { knownValue, requiredValue } from '../shared/refs';
import type { Context, Difference, ReadContext } from '../shared/resource';
import { syncTags, tagDifferences } from '../shared/tag-sync';
import { tagList, tagMap } from '../shared/tags';
import { departed, forgetDeparted, mendTargetGroups, targetGroupDifferences } from './group-additions';
import { AUTOSCALER_TAG, type InstanceGroupProps } from './group-props';
import { type Group, templateOf } from './instances';

/** Without these, a group neither replaces a lost machine nor lets a roll go on. */
const VITAL_PROCESSES = ['Launch', 'Terminate', 'HealthCheck', 'ReplaceUnhealthy'];

export interface GroupWithHook extends Group {
  /** The drain hook's time-out, if it is there and continues by default. */
  drainSeconds?: number;
}

export async function withHook(group: Group): Promise<GroupWithHook> {
  if (group.deleting || isMemberName(group.name)) return group;
  const reply = await autoScaling().send(new DescribeLifecycleHooksCommand({ AutoScalingGroupName: group.id }));
  const hook = reply.LifecycleHooks?.find((each) => each.LifecycleHookName === DRAIN_HOOK);
  return { ...group, drainSeconds: hook?.DefaultResult === 'CONTINUE' ? hook.HeartbeatTimeout : undefined };
}

function drainHook(HeartbeatTimeout: number): LifecycleHookSpecification {
  return {
    LifecycleHookName: DRAIN_HOOK,
    LifecycleTransition: 'autoscaling:EC2_INSTANCE_TERMINATING',
    DefaultResult: 'CONTINUE',
    HeartbeatTimeout,
  };
}

function groupTagList(name: string, tags: Record<string, string>): Tag[] {
  const of = { ResourceId: name, ResourceType: 'auto-scaling-group', PropagateAtLaunch: false };
  return tagList(tags).map((tag) => ({ ...tag, ...of }));
}

/** It has no desired size: Auto Scaling starts at the minimum, and later moves it only to keep it within bounds. */
function sizes({ name, min, max }: InstanceGroupProps): {
  AutoScalingGroupName: string;
  MinSize: number;
  MaxSize: number;
} {
  return { AutoScalingGroupName: name, MinSize: min, MaxSize: max };
}

function launchSettings(context: Context, props: InstanceGroupProps): Partial<UpdateAutoScalingGroupCommandInput> {
  const template = {
    LaunchTemplateId: requiredValue(context, props.template),
    Version: requiredValue(context, props.templateVersion),
  };
  const { mixed } = props;
  return {
    ...(props.zone
      ? { AvailabilityZones: [props.zone] }
      : { VPCZoneIdentifier: props.subnets.map((subnet) => requiredValue(context, subnet)).join(',') }),
    ...(mixed
      ? {
          MixedInstancesPolicy: {
            LaunchTemplate: {
              LaunchTemplateSpecification: template,
              Overrides: mixed.instanceTypes.map((InstanceType) => ({ InstanceType })),
            },
            InstancesDistribution: {
              OnDemandAllocationStrategy: 'prioritized',
              OnDemandBaseCapacity: mixed.onDemand.base,
              OnDemandPercentageAboveBaseCapacity: mixed.onDemand.percent,
              SpotAllocationStrategy: 'price-capacity-optimized',
            },
          },
        }
      : { LaunchTemplate: template }),
    // A Spot machine at risk gets its replacement first, and is then drained through the hook.
    CapacityRebalance: mixed?.spot ?? false,
  };
}

export async function createGroup(context: Context, props: InstanceGroupProps): Promise<void> {
  await autoScaling().send(
    new CreateAutoScalingGroupCommand({
      ...launchSettings(context, props),
      ...sizes(props),
      DesiredCapacity: props.min,
      LifecycleHookSpecificationList: props.drainSeconds ? [drainHook(props.drainSeconds)] : undefined,
      Tags: groupTagList(props.name, props.tags),
      TargetGroupARNs: props.targetGroupArns.length > 0 ? props.targetGroupArns : undefined,
    }),
  );
  await suspend(props.name, props.suspendedProcesses);
}

/** Suspends these processes of one group. `mendGroup` resumes those that a group cannot do without. */
export async function suspend(AutoScalingGroupName: string, ScalingProcesses: string[]): Promise<void> {
  // An empty list would mean all of them.
  if (ScalingProcesses.length === 0) return;
  await autoScaling().send(new SuspendProcessesCommand({ AutoScalingGroupName, ScalingProcesses }));
}

/** A group that is busy may not take it, so the caller asks until a listing shows the size. */
export async function resize(
  name: string,
  { min, max, desired }: Pick<Group, 'min' | 'max' | 'desired'>,
): Promise<void> {
  const input = { AutoScalingGroupName: name, MinSize: min, MaxSize: max, DesiredCapacity: desired };
  await unless(autoScaling().send(new UpdateAutoScalingGroupCommand(input)), 'ScalingActivityInProgress');
}

export async function resumeLaunches(AutoScalingGroupName: string): Promise<void> {
  await autoScaling().send(new ResumeProcessesCommand({ AutoScalingGroupName, ScalingProcesses: ['Launch'] }));
}

/** In what the group launches, where, and how many. */
export function launchDifferences(context: ReadContext, props: InstanceGroupProps, group: Group): Difference[] {
  return [
    ...changes(
      group.min !== props.min && `min is ${group.min}, not ${props.min}`,
      group.max !== props.max && `max is ${group.max}, not ${props.max}`,
    ),
    ...machineDifferences(context, props, group),
  ];
}

function machineDifferences(context: ReadContext, props: InstanceGroupProps, { raw }: Group): Difference[] {
  const template = templateOf(raw);
  const types = raw.MixedInstancesPolicy?.LaunchTemplate?.Overrides?.map((each) => each.InstanceType) ?? [];
  const { OnDemandBaseCapacity: base = 0, OnDemandPercentageAboveBaseCapacity: percent = 100 } =
    raw.MixedInstancesPolicy?.InstancesDistribution ?? {};
  const spot = percent < 100;
  const wantedShare = props.mixed?.onDemand ?? { base: 0, percent: 100 };
  const bought =
    percent === 100
      ? 'On-Demand machines'
      : `Spot machines${base || percent ? `, but for a base of ${base} and ${percent}% above it` : ''}`;
  const wantedTypes = props.mixed?.instanceTypes ?? [];
  const subnets = props.subnets.map((subnet) => knownValue(context, subnet));
  const sorted = (ids: (string | undefined)[]): string => [...ids].sort().join();
  return changes(
    (template.id !== knownValue(context, props.template) ||
      template.version !== knownValue(context, props.templateVersion)) &&
      'it launches another template version',
    (spot ? sorted(types) !== sorted(wantedTypes) : types.join() !== wantedTypes.join()) && 'its instance types differ',
    (base !== wantedShare.base || percent !== wantedShare.percent) && `it launches ${bought}`,
    !props.zone && sorted(subnets) !== sorted(raw.VPCZoneIdentifier?.split(/, */) ?? []) && 'its subnets differ',
  );
}

function processChanges(props: InstanceGroupProps, { raw }: Group): { toSuspend: string[]; toResume: string[] } {
  const suspended = (raw.SuspendedProcesses ?? []).map((each) => each.ProcessName);
  return {
    toSuspend: props.suspendedProcesses.filter((name) => !suspended.includes(name)),
    toResume: VITAL_PROCESSES.filter((name) => suspended.includes(name)),
  };
}

/** Labels, taints and the group's own tags that have left the spec. Any other tag may be someone's own. */
function staleTags(context: ReadContext, props: InstanceGroupProps, { raw }: Group): string[] {
  const ours = ['label', 'taint'].map((what) => `${AUTOSCALER_TAG}/node-template/${what}/`);
  const dropped = departed(context, props, 'ownTagKeys');
  return Object.keys(tagMap(raw.Tags)).filter(
    (key) => (dropped.includes(key) || ours.some((each) => key.startsWith(each))) && !Object.hasOwn(props.tags, key),
  );
}

export function groupDifferences(context: ReadContext, props: InstanceGroupProps, group: GroupWithHook): Difference[] {
  const { toSuspend, toResume } = processChanges(props, group);
  return [
    ...launchDifferences(context, props, group),
    ...changes(
      ...toSuspend.map((name) => `${name} is not suspended`),
      ...toResume.map((name) => `${name} is suspended`),
      group.drainSeconds !== props.drainSeconds && 'its drain hook differs',
      ...staleTags(context, props, group).map((key) => `the tag ${key} is out of date`),
    ),
    ...targetGroupDifferences(context, props, group),
    ...tagDifferences(context, props.tags, tagMap(group.raw.Tags)),
  ];
}

export async function mendGroup(context: Context, props: InstanceGroupProps, group: GroupWithHook): Promise<void> {
  const AutoScalingGroupName = props.name;
  const removeTags = (keys: string[]): Promise<unknown> => {
    const Tags = keys.map((Key) => ({ Key, ResourceId: props.name, ResourceType: 'auto-scaling-group' }));
    return autoScaling().send(new DeleteTagsCommand({ Tags }));
  };
  const stale = staleTags(context, props, group);
  if (stale.length > 0) await removeTags(stale);
  await syncTags(context, props.tags, tagMap(group.raw.Tags), {
    set: (tags) => autoScaling().send(new CreateOrUpdateTagsCommand({ Tags: groupTagList(props.name, tags) })),
    remove: removeTags,
  });
  await mendTargetGroups(context, props, group);
  await forgetDeparted(context, props);

  // Before a lower maximum ends machines.
  if (props.drainSeconds && group.drainSeconds !== props.drainSeconds) {
    await autoScaling().send(new PutLifecycleHookCommand({ AutoScalingGroupName, ...drainHook(props.drainSeconds) }));
  }
  const { toSuspend, toResume } = processChanges(props, group);
  await suspend(props.name, toSuspend);
  if (launchDifferences(context, props, group).length > 0) {
    // Auto Scaling checks a template whenever it is named, so a resize that named it would fail once its image has gone.
    const launch = machineDifferences(context, props, group).length > 0 ? launchSettings(context, props) : {};
    await autoScaling().send(new UpdateAutoScalingGroupCommand({ ...launch, ...sizes(props) }));
  }
  // After the launch settings, so that a resumed group never launches from an old template.
  if (toResume.length > 0) {
    await autoScaling().send(new ResumeProcessesCommand({ AutoScalingGroupName, ScalingProcesses: toResume }));
  }
}
