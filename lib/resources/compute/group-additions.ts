// A group's own tags and target groups. Others may add either by hand, so only those that a spec gave are taken away.
import {
  AttachLoadBalancerTargetGroupsCommand,
  DetachLoadBalancerTargetGroupsCommand,
} from '@aws-sdk/client-auto-scaling';
import { autoScaling } from '../../aws/auto-scaling';
import { changes } from '../shared/differences';
import type { Context, Difference, ReadContext } from '../shared/resource';
import { RESOURCE_TAG } from '../shared/tags';
import type { InstanceGroupProps } from './group-props';
import type { Group } from './instances';

const ADDITIONS = ['ownTagKeys', 'targetGroupArns'] as const;
type Addition = (typeof ADDITIONS)[number];

const keyOf = ({ tags }: InstanceGroupProps): string => tags[RESOURCE_TAG] ?? '';

/** What an earlier spec gave, and this one does not. */
export function departed({ state }: ReadContext, props: InstanceGroupProps, addition: Addition): string[] {
  const given = state[keyOf(props)]?.[addition];
  return Array.isArray(given) ? given.filter((each) => !props[addition].includes(each)) : [];
}

/** Before they are added, so that an operation which ends in between leaves none that is not known to be ours. */
export async function recordAdditions(context: Context, props: InstanceGroupProps): Promise<void> {
  for (const addition of ADDITIONS) {
    const stored = context.state[keyOf(props)]?.[addition];
    if (props[addition].every((each) => Array.isArray(stored) && stored.includes(each))) continue;
    await context.save(keyOf(props), { [addition]: [...departed(context, props, addition), ...props[addition]] });
  }
}

/** Once they have been taken away. Whoever adds one again by hand then keeps it. */
export async function forgetDeparted(context: Context, props: InstanceGroupProps): Promise<void> {
  for (const addition of ADDITIONS.filter((each) => departed(context, props, each).length > 0)) {
    await context.save(keyOf(props), { [addition]: props[addition] });
  }
}

function targetGroupChanges(
  context: ReadContext,
  props: InstanceGroupProps,
  { raw }: Group,
): Record<'toAttach' | 'toDetach', string[]> {
  const attached = raw.TargetGroupARNs ?? [];
  return {
    toAttach: props.targetGroupArns.filter((arn) => !attached.includes(arn)),
    toDetach: departed(context, props, 'targetGroupArns').filter((arn) => attached.includes(arn)),
  };
}

export function targetGroupDifferences(context: ReadContext, props: InstanceGroupProps, group: Group): Difference[] {
  const { toAttach, toDetach } = targetGroupChanges(context, props, group);
  return changes(
    ...toAttach.map((arn) => `${arn} is not attached`),
    ...toDetach.map((arn) => `${arn} is attached, and has left the spec`),
  );
}

export async function mendTargetGroups(context: Context, props: InstanceGroupProps, group: Group): Promise<void> {
  const { toAttach, toDetach } = targetGroupChanges(context, props, group);
  const AutoScalingGroupName = props.name;
  if (toAttach.length > 0) {
    await autoScaling().send(
      new AttachLoadBalancerTargetGroupsCommand({ AutoScalingGroupName, TargetGroupARNs: toAttach }),
    );
  }
  for (const arn of toDetach) {
    await autoScaling().send(
      new DetachLoadBalancerTargetGroupsCommand({ AutoScalingGroupName, TargetGroupARNs: [arn] }),
    );
  }
}
