// Auto Scaling's reads.
import { list, type Params, structures } from '../../endpoint/call';
import type { Xml } from '../../endpoint/xml';
import { type Group, invalid, type Member } from './group';
import { pageOf } from './paging';

/** Turns form parameters into the elements that echo them: `A.member.1.B` becomes `{A: {member: [{B}]}}`. */
function nested(params: Params): Xml {
  const root: Xml = {};
  for (const [path, value] of Object.entries(params)) {
    const steps = path.split('.').map((step) => (/^\d+$/.test(step) ? String(Number(step) - 1) : step));
    let node = root;
    for (const step of steps.slice(0, -1)) {
      node[step] ??= step === 'member' ? [] : {};
      node = node[step] as Xml;
    }
    node[steps.at(-1) ?? ''] = value;
  }
  return root;
}

function paged(name: string, all: Xml[], params: Params, usual = 50, most = 100): Xml {
  const size = Number(params.MaxRecords ?? usual);
  if (!(size >= 1 && size <= most)) throw invalid(`MaxRecords must be between 1 and ${most}.`);
  const { items, NextToken } = pageOf(all, size, params.NextToken);
  return { [name]: { member: items }, NextToken };
}

function memberXml({ instance, state, healthy, template, protectedFromScaleIn }: Member): Xml {
  return {
    InstanceId: instance.id,
    InstanceType: instance.type,
    AvailabilityZone: instance.zone,
    LifecycleState: state,
    HealthStatus: healthy ? 'Healthy' : 'Unhealthy',
    LaunchTemplate: template,
    ProtectedFromScaleIn: protectedFromScaleIn,
  };
}

function tagsXml(group: Group): Xml[] {
  return [...group.tags].map(([Key, { value, propagate }]) => ({
    ResourceId: group.name,
    ResourceType: 'auto-scaling-group',
    Key,
    Value: value,
    PropagateAtLaunch: propagate,
  }));
}

function groupXml(group: Group): Xml {
  return {
    DefaultCooldown: 300,
    HealthCheckType: 'EC2',
    HealthCheckGracePeriod: 0,
    NewInstancesProtectedFromScaleIn: false,
    VPCZoneIdentifier: '',
    TerminationPolicies: { member: ['Default'] },
    LoadBalancerNames: '',
    TargetGroupARNs: { member: [...group.targetGroups] },
    EnabledMetrics: '',
    CapacityRebalance: false,
    AvailabilityZoneDistribution: { CapacityDistributionStrategy: 'balanced-best-effort' },
    CapacityReservationSpecification: { CapacityReservationPreference: 'default' },
    ...nested(group.settings),
    AutoScalingGroupName: group.name,
    AutoScalingGroupARN: group.arn,
    CreatedTime: group.createdAt,
    MinSize: group.min,
    MaxSize: group.max,
    DesiredCapacity: group.desired,
    AvailabilityZones: { member: [...new Set(group.places.map(({ zone }) => zone))] },
    Instances: { member: [...group.members.values()].map(memberXml) },
    SuspendedProcesses: {
      member: [...group.suspended].map((ProcessName) => ({ ProcessName, SuspensionReason: 'User suspended' })),
    },
    Tags: { member: tagsXml(group) },
    Status: group.deleting ? 'Delete in progress' : undefined,
  };
}

/** Tells whether `valuesOf` has, for every filter of the call, one of the values that it asks for. */
function filterOf(params: Params): (valuesOf: (name: string) => unknown[] | undefined) => boolean {
  const filters = structures(params, 'Filters.member').map((filter) => ({
    name: filter.Name ?? '',
    wanted: list(filter, 'Values.member'),
  }));
  return (valuesOf) =>
    filters.every(({ name, wanted }) => {
      const values = valuesOf(name);
      if (!values) throw invalid(`Filter type ${name} is not correct.`);
      return values.some((value) => wanted.length === 0 || wanted.includes(String(value)));
    });
}

// SDK Filter: `tag-key`, `tag-value` and `tag:<key>`.
function tagValues(group: Group, filterName: string): string[] | undefined {
  if (filterName === 'tag-key') return [...group.tags.keys()];
  if (filterName === 'tag-value') return [...group.tags.values()].map(({ value }) => value);
  if (!filterName.startsWith('tag:')) return undefined;
  const tag = group.tags.get(filterName.slice('tag:'.length));
  return tag ? [tag.value] : [];
}

export function describeGroups(groups: Group[], params: Params): Xml {
  const names = list(params, 'AutoScalingGroupNames.member');
  // SDK DescribeAutoScalingGroups: up to 50 names, unless MaxRecords allows more.
  if (names.length > Number(params.MaxRecords ?? 50)) {
    throw invalid('The number of group names that may be passed in is limited to MaxRecords.');
  }
  const passes = filterOf(params);
  const matching = groups
    .filter((group) => names.length === 0 || names.includes(group.name))
    .filter((group) => passes((name) => tagValues(group, name)));
  return paged('AutoScalingGroups', matching.map(groupXml), params);
}

export function describeInstances(groups: Group[], params: Params): Xml {
  const ids = list(params, 'InstanceIds.member');
  if (ids.length > 50) throw invalid('The number of instance ids that may be passed in is limited to 50');
  const all = groups.flatMap((group) =>
    [...group.members.values()]
      .filter((member) => ids.length === 0 || ids.includes(member.instance.id))
      .map((member) => ({
        ...memberXml(member),
        AutoScalingGroupName: group.name,
        HealthStatus: member.healthy ? 'HEALTHY' : 'UNHEALTHY',
      })),
  );
  return paged('AutoScalingInstances', all, params, 50, 50);
}

export function describeActivities(groups: Group[], params: Params): Xml {
  const ids = list(params, 'ActivityIds.member');
  const activities = groups
    .flatMap((group) => group.activities)
    .filter((activity) => ids.length === 0 || ids.includes(activity.ActivityId))
    .sort((a, b) => b.StartTime.localeCompare(a.StartTime))
    .map((activity) => ({ ...activity }));
  return paged('Activities', activities, params, 100);
}

const TAG_FILTERS: Record<string, string> = {
  'auto-scaling-group': 'ResourceId',
  key: 'Key',
  value: 'Value',
  'propagate-at-launch': 'PropagateAtLaunch',
};

export function describeTags(groups: Group[], params: Params): Xml {
  const passes = filterOf(params);
  const matching = groups.flatMap(tagsXml).filter((tag) =>
    passes((name) => {
      const field = TAG_FILTERS[name];
      return field ? [tag[field]] : undefined;
    }),
  );
  return paged('Tags', matching, params);
}
