// Lifecycle hooks, which hold an instance until they are completed or time out.
import { randomUUID } from 'node:crypto';
import type { Params } from '../../endpoint/call';
import { type Group, invalid, type LifecycleAction, type Member, type ScalingContext } from './group';

const TRANSITIONS = {
  launch: { name: 'autoscaling:EC2_INSTANCE_LAUNCHING', state: 'Pending:Wait', Origin: 'EC2' },
  terminate: { name: 'autoscaling:EC2_INSTANCE_TERMINATING', state: 'Terminating:Wait', Origin: 'AutoScalingGroup' },
} as const;

function hold(context: ScalingContext, member: Member, hook: Params, token: string): Promise<string> {
  const { clock } = context;
  const limit = clock.now() + Number(hook.GlobalTimeout);
  return new Promise((resolve) => {
    let cancel = (): void => {};
    const action: LifecycleAction = {
      hookName: hook.LifecycleHookName ?? '',
      token,
      heartbeat() {
        cancel();
        const seconds = Math.min(Number(hook.HeartbeatTimeout), limit - clock.now());
        cancel = clock.after(seconds, () => action.complete(hook.DefaultResult ?? 'ABANDON'));
      },
      complete(result) {
        cancel();
        member.actions.delete(action);
        resolve(result);
      },
    };
    member.actions.add(action);
    action.heartbeat();
  });
}

/** Waits for the group's hooks on a transition. False if one was abandoned. */
export async function passHooks(
  context: ScalingContext,
  group: Group,
  member: Member,
  kind: keyof typeof TRANSITIONS,
): Promise<boolean> {
  const { name, state, Origin } = TRANSITIONS[kind];
  const hooks = [...group.hooks.values()].filter((hook) => hook.LifecycleTransition === name);
  const results = hooks.map((hook) => {
    member.state = state;
    member.activity.StatusCode = 'MidLifecycleAction';
    const token = randomUUID();
    const result = hold(context, member, hook, token);
    // Auto Scaling guide, "ec2-auto-scaling-event-reference".
    context.emit('aws.autoscaling', `EC2 Instance-${kind} Lifecycle Action`, [group.arn], {
      LifecycleActionToken: token,
      AutoScalingGroupName: group.name,
      LifecycleHookName: hook.LifecycleHookName,
      EC2InstanceId: member.instance.id,
      LifecycleTransition: name,
      NotificationMetadata: hook.NotificationMetadata,
      Origin,
      Destination: Origin === 'EC2' ? 'AutoScalingGroup' : 'EC2',
    });
    return result;
  });
  return (await Promise.all(results)).every((result) => result === 'CONTINUE');
}

export function dropActions(member: Member): void {
  for (const action of member.actions) action.complete('ABANDON');
}

/** The action that a call names, by its token or by its instance. */
export function actionOf(
  group: Group,
  { LifecycleHookName, LifecycleActionToken, InstanceId }: Params,
): LifecycleAction {
  for (const member of group.members.values()) {
    for (const action of member.actions) {
      const named = LifecycleActionToken ? action.token === LifecycleActionToken : member.instance.id === InstanceId;
      if (named && action.hookName === LifecycleHookName) return action;
    }
  }
  const which = LifecycleActionToken ? `token ${LifecycleActionToken}` : `instance ID ${InstanceId}`;
  throw invalid(`No active Lifecycle Action found with ${which}`);
}
