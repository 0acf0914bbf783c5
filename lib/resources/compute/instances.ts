// What Auto Scaling knows of clusters' groups and their machines.
import {
  type Activity,
  type AutoScalingGroup,
  paginateDescribeAutoScalingGroups,
  paginateDescribeScalingActivities,
} from '@aws-sdk/client-auto-scaling';
import { autoScaling } from '../../aws/auto-scaling';
import type { Permission } from '../../aws/permission';
import type { Cause } from '../../failure';
import { chunks } from '../shared/pages';
import { CLUSTER_ID_TAG, RESOURCE_TAG, tagMap } from '../shared/tags';
import { launchCause } from './launch-causes';

/** Auto Scaling takes at most this many values in one filter. */
const FILTER_VALUES = 5;
const PAGE_SIZE = 100;

export interface GroupInstance {
  id: string;
  /** Auto Scaling's own word: `Pending`, `InService`, `Terminating:Wait` and so on. */
  lifecycleState: string;
  healthy: boolean;
  zone: string;
  instanceType?: string;
  /** What it was launched from, whatever the group launches today. */
  template?: { id?: string; version?: string };
}

export interface Group {
  clusterId: string;
  /** As in the spec: `default`, `control-plane-1`. */
  name: string;
  /** The Auto Scaling group's own name. */
  id: string;
  min: number;
  max: number;
  desired: number;
  /** The launch template version that new machines get. */
  templateVersion?: string;
  deleting: boolean;
  instances: GroupInstance[];
  /** Auto Scaling's whole answer. */
  raw: AutoScalingGroup;
}

export const instancePermissions: Permission[] = [
  {
    actions: [
      'DescribeAutoScalingGroups',
      'DescribeAutoScalingInstances',
      'DescribeLifecycleHooks',
      'DescribeScalingActivities',
    ].map((action) => `autoscaling:${action}`),
    resources: ['*'],
  },
];

/**
 * A bare listing, which may lag or be empty: `clusterGroups` is the one to decide by. It is always by id. Were each
 * page of a sweep to list the whole account, its calls would grow with the fleet squared.
 */
export async function listGroups(clusterIds: string[]): Promise<Group[]> {
  const found: Group[] = [];
  for (const Values of chunks(clusterIds, FILTER_VALUES)) {
    const groups = await describe({ Filters: [{ Name: `tag:${CLUSTER_ID_TAG}`, Values }] });
    found.push(...groups.filter(({ clusterId }) => Values.includes(clusterId)));
  }
  return found;
}

/** By Auto Scaling's names, which does not depend on tags. */
export async function groupsNamed(names: string[]): Promise<Group[]> {
  const found: Group[] = [];
  for (const batch of chunks(names, PAGE_SIZE / 2)) found.push(...(await describe({ AutoScalingGroupNames: batch })));
  return found;
}

async function describe(query: Parameters<typeof paginateDescribeAutoScalingGroups>[1]): Promise<Group[]> {
  const found: Group[] = [];
  const pages = paginateDescribeAutoScalingGroups({ client: autoScaling() }, { ...query, MaxRecords: PAGE_SIZE });
  for await (const page of pages) found.push(...(page.AutoScalingGroups ?? []).map(readGroup));
  return found;
}

export function templateOf(group: AutoScalingGroup): { id?: string; version?: string } {
  const template = group.MixedInstancesPolicy?.LaunchTemplate?.LaunchTemplateSpecification ?? group.LaunchTemplate;
  return { id: template?.LaunchTemplateId, version: template?.Version };
}

function readGroup(raw: AutoScalingGroup): Group {
  const tags = tagMap(raw.Tags);
  const template = templateOf(raw);
  return {
    clusterId: tags[CLUSTER_ID_TAG] ?? '',
    name: (tags[RESOURCE_TAG] ?? '').replace(/^instance-group\//, ''),
    id: raw.AutoScalingGroupName ?? '',
    min: raw.MinSize ?? 0,
    max: raw.MaxSize ?? 0,
    desired: raw.DesiredCapacity ?? 0,
    templateVersion: template.version,
    deleting: /delete/i.test(raw.Status ?? ''),
    instances: (raw.Instances ?? []).map((instance) => ({
      id: instance.InstanceId ?? '',
      lifecycleState: instance.LifecycleState ?? 'Unknown',
      healthy: instance.HealthStatus?.toLowerCase() === 'healthy',
      zone: instance.AvailabilityZone ?? '',
      instanceType: instance.InstanceType,
      template: { id: instance.LaunchTemplate?.LaunchTemplateId, version: instance.LaunchTemplate?.Version },
    })),
    raw,
  };
}

/**
 * Why the Auto Scaling group of this name cannot launch, if its launches since then fail for a lasting reason.
 * A failure that mends itself, or that a later launch has outlived, is none.
 */
export async function launchFailure(groupName: string, since: Date | string): Promise<Cause | undefined> {
  for await (const activity of recentActivities(groupName, new Date(since))) {
    if (!/launch/i.test(activity.Description ?? 'launch')) continue;
    if (activity.StatusCode === 'Successful') return undefined;
    if (activity.StatusCode === 'Failed' || activity.StatusCode === 'Cancelled') {
      return launchCause(groupName, activity.StatusMessage ?? '');
    }
  }
  return undefined;
}

/** Newest first. */
async function* recentActivities(groupName: string, since: Date): AsyncGenerator<Activity> {
  const query = { AutoScalingGroupName: groupName, MaxRecords: 20 };
  for await (const page of paginateDescribeScalingActivities({ client: autoScaling() }, query)) {
    for (const activity of page.Activities ?? []) {
      if (activity.StartTime && activity.StartTime < since) return;
      yield activity;
    }
  }
}
