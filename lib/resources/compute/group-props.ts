// What a group's Auto Scaling group should be. Pure.

import { type MachineGroup, type OnDemandShare, onDemandShare } from '../../spec/groups';
import { awsName } from '../../spec/names';
import { seconds } from '../../spec/values/durations';
import { subnetRef } from '../network/refs';
import { keysOf } from '../shared/refs';
import { type Blueprint, type Desired, type Ref, ref } from '../shared/resource';
import { subnetsOf } from './placement';
import { instanceTags, profileOf } from './template-data';

const MAX_TAGS = 50;
const MAX_TAG_KEY = 128;
const MAX_HEARTBEAT_SECONDS = 7200;
/** For starting the drain and noticing its end. */
const DRAIN_MARGIN_SECONDS = 120;

export const AUTOSCALER_TAG = 'k8s.io/cluster-autoscaler';

export interface InstanceGroupProps {
  name: string;
  min: number;
  max: number;
  template: Ref;
  templateVersion: Ref;
  /** Present for Spot or several types: the group then has a mixed instances policy. */
  mixed?: { instanceTypes: string[]; spot: boolean; onDemand: OnDemandShare };
  /** A member's one zone. Its subnet comes with its interface. */
  zone?: string;
  /** A worker group's. */
  subnets: (Ref | string)[];
  /** The time-out of the lifecycle hook `DRAIN_HOOK`. Members have none. */
  drainSeconds?: number;
  suspendedProcesses: string[];
  /** What the template launches with, for telling a new profile from a missing one. */
  profile: Ref | string;
  /** The launch template tags the instances, so none of these is propagated. */
  tags: Record<string, string>;
  /** The keys of those that the group's own `tags` give. */
  ownTagKeys: string[];
  targetGroupArns: string[];
}

/** What the cluster autoscaler finds a group by, and what it expects of a node while the group has none. */
function autoscalerTags({ id }: Blueprint, { labels, taints }: MachineGroup, room: number): Record<string, string> {
  const template = `${AUTOSCALER_TAG}/node-template`;
  const tags = [
    [`${AUTOSCALER_TAG}/enabled`, 'true'],
    [`${AUTOSCALER_TAG}/${id}`, 'owned'],
    ...taints.map((taint) => {
      const [, key, value = '', effect] = /^([^=:]+)(?:=([^:]*))?:(.+)$/.exec(taint) ?? [];
      return [`${template}/taint/${key}`, `${value}:${effect}`];
    }),
    ...Object.keys(labels)
      .sort()
      .map((key) => [`${template}/label/${key}`, labels[key]]),
  ];
  return Object.fromEntries(tags.filter(([key = '']) => key.length <= MAX_TAG_KEY).slice(0, room));
}

export function desiredGroup(cluster: Blueprint, group: MachineGroup): Desired<InstanceGroupProps> {
  const { name, min, max, instanceTypes, spot } = group;
  const worker = group.role === 'worker';
  const places = subnetsOf(cluster, group);
  const subnets = worker ? places.map((subnet) => subnetRef(cluster, subnet)) : [];
  const template = ref(`launch-template/${name}`);
  const tags = instanceTags(cluster, group);
  const drainSeconds = Math.min(MAX_HEARTBEAT_SECONDS, seconds(cluster.spec.timeouts.drain) + DRAIN_MARGIN_SECONDS);
  return {
    key: `instance-group/${name}`,
    label: `instance group ${name}`,
    // Neither NAT gateways, an active load balancer nor DNS: machines boot while those come up.
    needs: [...keysOf(template, ...subnets), 'pki', ...(worker ? [] : ['control-plane-settings'])],
    props: {
      name: awsName(cluster.id, name, 128),
      min,
      max,
      template,
      templateVersion: ref(template.ref, 'version'),
      mixed: spot || instanceTypes.length > 1 ? { instanceTypes, spot, onDemand: onDemandShare(group) } : undefined,
      zone: worker ? undefined : places[0]?.zone,
      subnets,
      drainSeconds: worker ? drainSeconds : undefined,
      // Rebalancing ends healthy machines, with no regard for what runs on them.
      suspendedProcesses: worker ? ['AZRebalance'] : [],
      profile: profileOf(group),
      tags: { ...(worker && autoscalerTags(cluster, group, MAX_TAGS - Object.keys(tags).length)), ...tags },
      ownTagKeys: Object.keys(group.tags),
      targetGroupArns: group.targetGroupArns,
    },
  };
}
