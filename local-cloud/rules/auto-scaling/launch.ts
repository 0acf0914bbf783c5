// One RunInstances call on a group's behalf. It passes the endpoint's rules, so that EC2's refusals apply.
import type { _InstanceType, ResponseLaunchTemplateData, RunInstancesRequest, Tag } from '@aws-sdk/client-ec2';
import { errorName } from '../../../lib/aws/errors';
import { messageOf } from '../../../lib/failure';
import { tagList, tagMap } from '../../../lib/resources/shared/tags';
import { onDemandAmong } from '../../../lib/spec/groups';
import { structures, under } from '../../endpoint/call';
import type { Instance } from '../../machines/instances';
import { type Group, isLeaving, type Member, type Place, type ScalingContext } from './group';
import { templateOf } from './settings';

export interface Launch {
  place: Place;
  count: number;
  /** How many launches have failed in a row. Each moves on to the next of the group's instance types. */
  failures: number;
  market: Member['market'];
}

/** What a group launches next, of at most `count` machines. SDK InstancesDistribution: the base is filled first. */
export function nextPurchase(group: Group, count: number): Pick<Launch, 'market' | 'count'> {
  const { OnDemandBaseCapacity = '0', OnDemandPercentageAboveBaseCapacity = '100' } = under(
    group.settings,
    'MixedInstancesPolicy.InstancesDistribution',
  );
  const share = { base: Number(OnDemandBaseCapacity), percent: Number(OnDemandPercentageAboveBaseCapacity) };
  const counted = [...group.members.values()].filter((member) => !isLeaving(member) && member.state !== 'Standby');
  const onDemand = counted.filter(({ market }) => market === 'on-demand').length;
  const lacking = onDemandAmong(counted.length + count, share) - onDemand;
  return lacking > 0 ? { market: 'on-demand', count: Math.min(count, lacking) } : { market: 'spot', count };
}

function noCapacity(type: string, zone: string): Error {
  return new Error(
    `We currently do not have sufficient ${type} capacity in the Availability Zone you requested (${zone}). ` +
      'Our system will be working on provisioning additional capacity.',
  );
}

function templateTags(data: ResponseLaunchTemplateData, type: string): Tag[] {
  return data.TagSpecifications?.find((specification) => specification.ResourceType === type)?.Tags ?? [];
}

function networkOf(data: ResponseLaunchTemplateData, { zone, subnetId }: Place): Partial<RunInstancesRequest> {
  const [primary] = data.NetworkInterfaces ?? [];
  const Placement = { AvailabilityZone: zone };
  if (primary?.NetworkInterfaceId) {
    return { Placement, NetworkInterfaces: [{ DeviceIndex: 0, NetworkInterfaceId: primary.NetworkInterfaceId }] };
  }
  const Groups = primary?.Groups ?? data.SecurityGroupIds;
  const { AssociatePublicIpAddress, DeleteOnTermination = true } = primary ?? {};
  return {
    Placement,
    SecurityGroupIds: Groups,
    NetworkInterfaces: [{ DeviceIndex: 0, SubnetId: subnetId, AssociatePublicIpAddress, DeleteOnTermination }],
  };
}

export async function launch(
  context: ScalingContext,
  group: Group,
  { place, count, failures, market }: Launch,
): Promise<{ instances: Instance[]; template: Member['template'] }> {
  const version = await templateOf(context, group.settings);
  const data = version.LaunchTemplateData ?? {};
  const template = {
    LaunchTemplateId: version.LaunchTemplateId ?? '',
    LaunchTemplateName: version.LaunchTemplateName ?? '',
    Version: String(version.VersionNumber),
  };
  const overrides = structures(group.settings, 'MixedInstancesPolicy.LaunchTemplate.Overrides.member');
  const type = overrides[failures % overrides.length]?.InstanceType ?? data.InstanceType ?? '';
  const spot = market === 'spot' || data.InstanceMarketOptions?.MarketType === 'spot';
  if (context.faults.all('zone-out').some(({ zone }) => zone === place.zone)) throw noCapacity(type, place.zone);

  const propagated = [...group.tags].filter(([, tag]) => tag.propagate).map(([key, tag]) => [key, tag.value]);
  const instanceTags = tagList({
    ...tagMap(templateTags(data, 'instance')),
    ...Object.fromEntries(propagated),
    'aws:autoscaling:groupName': group.name,
    'aws:ec2launchtemplate:id': template.LaunchTemplateId,
    'aws:ec2launchtemplate:version': template.Version,
  });
  const tagged = [
    { ResourceType: 'instance' as const, Tags: instanceTags },
    { ResourceType: 'volume' as const, Tags: templateTags(data, 'volume') },
  ];
  try {
    const { Instances = [] } = await context.aws.ec2.runInstances({
      MinCount: count,
      MaxCount: count,
      ImageId: data.ImageId,
      InstanceType: type as _InstanceType,
      UserData: data.UserData,
      KeyName: data.KeyName,
      IamInstanceProfile: data.IamInstanceProfile,
      MetadataOptions: data.MetadataOptions,
      BlockDeviceMappings: data.BlockDeviceMappings?.map(({ DeviceName, Ebs }) => ({
        DeviceName,
        Ebs: { DeleteOnTermination: true, VolumeSize: 8, ...Ebs },
      })),
      InstanceMarketOptions: spot ? { MarketType: 'spot' } : undefined,
      TagSpecifications: tagged.filter(({ Tags }) => Tags.length),
      ...networkOf(data, place),
    });
    return { template, instances: Instances.flatMap(({ InstanceId = '' }) => context.instances.get(InstanceId) ?? []) };
  } catch (error) {
    // An activity carries no error code, so a fault that gives only a code gets AWS's words.
    if (errorName(error) === 'InsufficientInstanceCapacity') throw noCapacity(type, place.zone);
    if (errorName(error) === 'VcpuLimitExceeded' && !/vCPU limit/.test(messageOf(error))) {
      throw new Error('You have requested more vCPU capacity than your current vCPU limit allows.');
    }
    throw error;
  }
}
