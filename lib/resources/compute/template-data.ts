// What a group's machines launch with. Pure.
import type { _InstanceType, RequestLaunchTemplateData } from '@aws-sdk/client-ec2';
import { agentCan } from '../../protocol/agent-features';
import { keys } from '../../protocol/layout';
import type { MachineSeed } from '../../protocol/machine-config';
import type { MachineGroup } from '../../spec/groups';
import { identityOf } from '../identity/names';
import { securityGroupRef } from '../network/refs';
import { type Blueprint, type Ref, ref } from '../shared/resource';
import { kubernetesTag, tagList } from '../shared/tags';
import { companyNetworkOf } from './company-network';
import { extraDevice } from './machine-config';
import { groupTags, hasPublicAddress } from './placement';
import type { WithRefs } from './with-refs';

/** On members that cannot be restored in place. A restore raises it, which makes a new template version, and so new machines. */
export const GENERATION_TAG = 'slipway:generation';

/** The name of the group's profile, or the name or ARN of a borrowed one. */
export function profileOf(group: MachineGroup): Ref | string {
  return group.instanceProfile ?? ref(`instance-profile/${identityOf(group.role, group.name, group)}`);
}

export function seedOfGroup({ id, stack, resolved, spec }: Blueprint, group: MachineGroup): WithRefs<MachineSeed> {
  const { registries, ...wayOut } = companyNetworkOf({ spec, resolved });
  return {
    clusterId: id,
    region: stack.region,
    bucket: stack.bucket,
    agentKey: keys.agent(id, resolved.agentSha256),
    agentSha256: resolved.agentSha256,
    configKey: ref(`machine-config/${group.name}`),
    configSha256: ref(`machine-config/${group.name}`, 'sha256'),
    mirror: spec.network.mirror,
    ...wayOut,
  };
}

/** The tags that a group and its instances share. The cloud controller does not start without Kubernetes' own. */
export function instanceTags(cluster: Blueprint, group: MachineGroup): Record<string, string> {
  return groupTags(cluster, 'instance-group', group, { ...group.tags, [kubernetesTag(cluster.id)]: 'owned' });
}

/** DynamoDB returns a map's keys in any order, and the order must not look like a change. */
function sortedTags(tags: Record<string, string>): { Key: string; Value: string }[] {
  return tagList(tags).sort((a, b) => (a.Key < b.Key ? -1 : 1));
}

/** All but the user data. */
export function templateData(cluster: Blueprint, group: MachineGroup): WithRefs<RequestLaunchTemplateData> {
  const image = cluster.resolved.images[group.pool];
  const profile = profileOf(group);
  const member = group.role === 'control-plane';
  const encrypted = { Encrypted: true, KmsKeyId: group.volumeKmsKeyId, DeleteOnTermination: true };
  const goesWithRestore = member && !agentCan(cluster, 'stand-down');
  const generation: Record<string, string> = goesWithRestore ? { [GENERATION_TAG]: String(cluster.generation) } : {};
  return {
    ImageId: image?.id,
    InstanceType: group.instanceTypes[0] as _InstanceType,
    IamInstanceProfile:
      typeof profile === 'string' && profile.startsWith('arn:') ? { Arn: profile } : { Name: profile },
    MetadataOptions: {
      HttpEndpoint: 'enabled',
      HttpTokens: 'required',
      // Pods are one hop further, so they cannot take the machine's role.
      HttpPutResponseHopLimit: 1,
      // An account's default may enable this, and then a tag with a slash in its key fails the launch.
      InstanceMetadataTags: 'disabled',
    },
    // The node is named after its instance, so a member's replacement is a new Node though it has the same address.
    PrivateDnsNameOptions: { HostnameType: 'resource-name', EnableResourceNameDnsARecord: true },
    NetworkInterfaces: [
      member
        ? { DeviceIndex: 0, NetworkInterfaceId: ref(`network-interface/${group.name}`) }
        : {
            DeviceIndex: 0,
            Groups: [securityGroupRef('worker'), ...group.securityGroups],
            AssociatePublicIpAddress: hasPublicAddress(cluster, group),
            DeleteOnTermination: true,
          },
    ],
    BlockDeviceMappings: [
      {
        DeviceName: image?.rootDevice,
        Ebs: {
          ...encrypted,
          VolumeType: group.volumeType,
          VolumeSize: group.volumeSize,
          Iops: group.volumeIops,
          Throughput: group.volumeThroughput,
        },
      },
      ...group.volumes.map(({ size, type, iops, throughput }, index) => ({
        DeviceName: extraDevice(index),
        Ebs: { ...encrypted, VolumeType: type, VolumeSize: size, Iops: iops, Throughput: throughput },
      })),
    ],
    TagSpecifications: [
      { ResourceType: 'instance', Tags: sortedTags({ ...instanceTags(cluster, group), ...generation }) },
      { ResourceType: 'volume', Tags: sortedTags(groupTags(cluster, 'instance-group', group, group.tags)) },
    ],
  };
}
