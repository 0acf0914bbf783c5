// Auto Scaling, in place of moto's: that one has no activities, no hooks that pause, and uses only one subnet.
import { list, type Params, structures } from '../../endpoint/call';
import { xmlReply } from '../../endpoint/reply';
import type { Rule } from '../../endpoint/rule';
import type { Xml } from '../../endpoint/xml';
import { describeActivities, describeGroups, describeInstances, describeTags } from './describe';
import {
  endActivity,
  type Group,
  invalid,
  isLeaving,
  type LifecycleState,
  type Member,
  type ScalingContext,
  startActivity,
} from './group';
import { Groups } from './groups';
import { actionOf } from './lifecycle';
import { applySettings, attachTargetGroups, checkSizes, putHook, putTag } from './settings';

/** What it returns is the reply's content, if anything. */
type Action = (params: Params) => unknown;

const PROCESSES = [
  'Launch',
  'Terminate',
  'AddToLoadBalancer',
  'AlarmNotification',
  'AZRebalance',
  'HealthCheck',
  'InstanceRefresh',
  'ReplaceUnhealthy',
  'ScheduledActions',
];

function decrement(group: Group, params: Params, count: number): void {
  if (params.ShouldDecrementDesiredCapacity !== 'true') return;
  if (group.desired - count < group.min) {
    throw invalid(
      `Currently, desiredSize equals minSize (${group.min}). Terminating instance without replacement will violate ` +
        "group's min size constraint. Either set shouldDecrementDesiredCapacity flag to false or lower group's min size.",
    );
  }
  group.desired -= count;
}

function membersIn(group: Group, params: Params): Member[] {
  return list(params, 'InstanceIds.member').map((id) => {
    const member = group.members.get(id);
    if (!member) throw invalid(`The instance ${id} is not part of Auto Scaling group ${group.name}.`);
    return member;
  });
}

/** Changes the state of some instances at once, each with an activity. */
function moving(from: LifecycleState, to: LifecycleState | 'Detached'): (group: Group, params: Params) => Xml {
  return (group, params) => {
    const members = membersIn(group, params);
    if (members.length > 20) throw invalid('The number of instance ids that may be passed in is limited to 20');
    const other = members.find((member) => member.state !== from);
    if (other) throw invalid(`The instance ${other.instance.id} is not in ${from}.`);
    if (to === 'InService') {
      checkSizes({ ...group, desired: group.desired + members.length });
      group.desired += members.length;
    } else decrement(group, params, members.length);
    const activities = members.map((member) => {
      const { id } = member.instance;
      if (to === 'Detached') group.members.delete(id);
      else member.state = to;
      const activity = startActivity(group, `Moving EC2 instance to ${to}: ${id}`, 'a user asked for it');
      endActivity(activity, 'Successful');
      return { ...activity };
    });
    return { Activities: { member: activities } };
  };
}

function processesIn(params: Params): string[] {
  const named = list(params, 'ScalingProcesses.member');
  const unknown = named.find((name) => !PROCESSES.includes(name));
  if (unknown) throw invalid(`The scaling process '${unknown}' is not valid.`);
  return named.length ? named : PROCESSES;
}

function actionsOf(groups: Groups): Record<string, Action> {
  const groupIn = (params: Params): Group => groups.named(params.AutoScalingGroupName).group;
  const changing =
    (change: (group: Group, params: Params) => unknown): Action =>
    async (params) => {
      const scaler = groups.named(params.AutoScalingGroupName);
      if (scaler.group.deleting) throw invalid(`AutoScalingGroup ${scaler.group.name} is pending delete.`);
      const result = await change(scaler.group, params);
      scaler.retrySoon();
      scaler.reconcile();
      return result;
    };
  return {
    CreateAutoScalingGroup: (params) => groups.create(params),
    UpdateAutoScalingGroup: changing((group, params) => applySettings(groups.context, group, params)),
    DeleteAutoScalingGroup: (params) => groups.delete(params),
    SetDesiredCapacity: changing((group, params) => {
      const desired = Number(params.DesiredCapacity);
      checkSizes({ ...group, desired });
      group.desired = desired;
    }),
    AttachLoadBalancerTargetGroups: changing((group, params) => attachTargetGroups(groups.context, group, params)),
    DetachLoadBalancerTargetGroups: changing((group, params) => {
      for (const arn of list(params, 'TargetGroupARNs.member')) {
        if (!group.targetGroups.delete(arn)) throw invalid(`The target group ${arn} is not part of the group.`);
      }
    }),
    SuspendProcesses: changing((group, params) => {
      for (const name of processesIn(params)) group.suspended.add(name);
    }),
    ResumeProcesses: changing((group, params) => {
      for (const name of processesIn(params)) group.suspended.delete(name);
    }),
    DetachInstances: changing(moving('InService', 'Detached')),
    EnterStandby: changing(moving('InService', 'Standby')),
    ExitStandby: changing(moving('Standby', 'InService')),
    SetInstanceProtection: changing((group, params) => {
      for (const member of membersIn(group, params))
        member.protectedFromScaleIn = params.ProtectedFromScaleIn === 'true';
    }),
    SetInstanceHealth(params) {
      const { scaler, member } = groups.holding(params.InstanceId);
      member.healthy = params.HealthStatus === 'Healthy';
      scaler.reconcile();
    },
    TerminateInstanceInAutoScalingGroup(params) {
      const { scaler, member } = groups.holding(params.InstanceId);
      if (!isLeaving(member) && member.state !== 'Standby') decrement(scaler.group, params, 1);
      const activity = scaler.remove(member, 'an instance was taken out of service in response to a user request');
      scaler.reconcile();
      return { Activity: { ...activity } };
    },
    CreateOrUpdateTags(params) {
      for (const tag of structures(params, 'Tags.member')) putTag(groups.named(tag.ResourceId).group, tag);
    },
    DeleteTags(params) {
      for (const tag of structures(params, 'Tags.member'))
        groups.named(tag.ResourceId).group.tags.delete(tag.Key ?? '');
    },
    PutLifecycleHook: changing(putHook),
    DeleteLifecycleHook(params) {
      const group = groupIn(params);
      const name = params.LifecycleHookName ?? '';
      if (!group.hooks.delete(name)) throw invalid(`No Lifecycle Hook found with name ${name}`);
      // SDK DeleteLifecycleHook: outstanding actions are completed first.
      for (const member of group.members.values()) {
        for (const action of member.actions) if (action.hookName === name) action.complete('ABANDON');
      }
    },
    CompleteLifecycleAction: (params) => actionOf(groupIn(params), params).complete(params.LifecycleActionResult ?? ''),
    RecordLifecycleActionHeartbeat: (params) => actionOf(groupIn(params), params).heartbeat(),
    DescribeLifecycleHooks(params) {
      const names = list(params, 'LifecycleHookNames.member');
      const hooks = [...groupIn(params).hooks].filter(([name]) => names.length === 0 || names.includes(name));
      return { LifecycleHooks: { member: hooks.map(([, hook]) => hook) } };
    },
    DescribeAutoScalingGroups: (params) => describeGroups(groups.all(), params),
    DescribeAutoScalingInstances: (params) => describeInstances(groups.all(), params),
    DescribeTags: (params) => describeTags(groups.all(), params),
    DescribeScalingActivities: (params) =>
      describeActivities(params.AutoScalingGroupName ? [groupIn(params)] : groups.all(), params),
  };
}

export function autoScalingRules(context: ScalingContext): Rule[] {
  return Object.entries(actionsOf(new Groups(context))).map(([name, action]) => ({
    service: 'autoscaling',
    actions: [name],
    handle: async (call) => xmlReply(call, (await action(call.params)) as Xml | undefined),
  }));
}
