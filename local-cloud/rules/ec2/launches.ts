// Sources: SDK RunInstances; kubernetes/test-infra#18371 (zones); kubernetes/cloud-provider-aws#762 (metadata tags).
import { type Call, list, requestedTags, structures } from '../../endpoint/call';
import { AwsError } from '../../endpoint/reply';
import { guard, type Rule, type RuleContext } from '../../endpoint/rule';
import type { Catalogue } from './catalogue';
import { interfacesWhere, requireGroups, subnetOf } from './lookups';

export function launches(context: RuleContext, catalogue: Catalogue): Rule[] {
  async function zoneOf({ params }: Call): Promise<string | undefined> {
    const id = params['NetworkInterface.1.NetworkInterfaceId'];
    if (id) {
      const [existing] = await interfacesWhere(context, 'network-interface-id', id);
      if (!existing) {
        throw new AwsError('InvalidNetworkInterfaceID.NotFound', `The networkInterface ID '${id}' does not exist`);
      }
      if (existing.Status === 'in-use')
        throw new AwsError('InvalidNetworkInterface.InUse', `Interface: [${id}] in use.`);
      return existing.AvailabilityZone;
    }
    const subnetId = params.SubnetId ?? params['NetworkInterface.1.SubnetId'];
    return subnetId ? (await subnetOf(context, subnetId)).AvailabilityZone : params['Placement.AvailabilityZone'];
  }

  async function checkMachine(call: Call): Promise<void> {
    const { ImageId, InstanceType } = call.params;
    const image = ImageId ? await catalogue.image(ImageId) : undefined;
    if (ImageId && !image) throw new AwsError('InvalidAMIID.NotFound', `The image id '[${ImageId}]' does not exist`);
    const zone = await zoneOf(call);
    if (!InstanceType) return;
    const type = await catalogue.type(InstanceType);
    if (!type) throw new AwsError('InvalidParameterValue', `Invalid value '${InstanceType}' for InstanceType.`);
    if (zone && !type.zones.includes(zone)) {
      const message = `Your requested instance type (${InstanceType}) is not supported in your requested Availability Zone (${zone}).`;
      throw new AwsError('Unsupported', message);
    }
    if (image && !type.ProcessorInfo?.SupportedArchitectures?.some((each) => each === image.Architecture)) {
      const message = `The architecture of the instance type ${InstanceType} does not match the architecture '${image.Architecture}' of the specified AMI.`;
      throw new AwsError('InvalidParameterValue', message);
    }
  }

  function checkMetadataTags({ params }: Call): void {
    if (params['MetadataOptions.InstanceMetadataTags'] !== 'enabled') return;
    const key = Object.keys(requestedTags(params)).find((each) => !/^[\w+=,.@:-]+$/.test(each));
    if (key) throw new AwsError('InvalidParameterValue', `'${key}' is not a valid tag key for instance metadata.`);
  }

  return [
    guard('ec2', ['RunInstances'], async (call) => {
      checkMetadataTags(call);
      const groups = structures(call.params, 'NetworkInterface').flatMap((each) => list(each, 'SecurityGroupId'));
      await requireGroups(context, groups);
      await checkMachine(call);
    }),
  ];
}
