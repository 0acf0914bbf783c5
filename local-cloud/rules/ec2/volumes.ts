// Sources: SDK CreateVolume, AttachVolume, ModifyVolume, DeleteVolume. The error codes are unconfirmed.
import { requestedTags } from '../../endpoint/call';
import { AwsError, editXml } from '../../endpoint/reply';
import { guard, type RuleSet } from '../../endpoint/rule';
import { stableName } from '../../endpoint/stable-name';
import { text, texts, type Xml } from '../../endpoint/xml';
import { where } from './lookups';
import { overlayRule } from './overlay';

export const volumes: RuleSet = ({ aws, clock, duration, moto }) => {
  const creating = new Map<string, Xml>();
  return [
    {
      service: 'ec2',
      actions: ['CreateVolume'],
      handle: async (call, next) =>
        editXml(await next(call), (volume) => {
          const id = text(volume, 'volumeId');
          volume.status = 'creating';
          creating.set(id, { status: 'creating' });
          clock.after(duration('volumeCreate', stableName(requestedTags(call.params))), () => creating.delete(id));
        }),
    },
    overlayRule({
      describe: 'DescribeVolumes',
      fields: creating,
      filter: (name) => (name === 'status' ? (item) => texts(item, 'status') : undefined),
    }),
    guard('ec2', ['AttachVolume', 'DeleteVolume'], ({ params: { VolumeId = '' } }) => {
      if (creating.has(VolumeId)) throw new AwsError('IncorrectState', `The volume '${VolumeId}' is 'creating'.`);
    }),
    guard('ec2', ['ModifyVolume'], async ({ params: { VolumeId, Size } }) => {
      const [volume] = (await moto.ec2.describeVolumes(where('volume-id', VolumeId))).Volumes ?? [];
      if (Number(Size) < (volume?.Size ?? 0)) {
        throw new AwsError('InvalidParameterValue', 'New size cannot be smaller than existing size');
      }
    }),
    guard('ec2', ['AttachVolume'], async ({ params: { VolumeId, InstanceId, Device } }) => {
      const [volume] = (await moto.ec2.describeVolumes(where('volume-id', VolumeId))).Volumes ?? [];
      const { Reservations } = await aws.ec2.describeInstances(where('instance-id', InstanceId));
      const instance = Reservations?.[0]?.Instances?.[0];
      if (!volume || !instance) return;
      if (volume.Attachments?.length)
        throw new AwsError('VolumeInUse', `${VolumeId} is already attached to an instance`);
      if (instance.State?.Name !== 'running' && instance.State?.Name !== 'stopped') {
        throw new AwsError('IncorrectState', `Instance '${InstanceId}' is not 'running'.`);
      }
      if (volume.AvailabilityZone !== instance.Placement?.AvailabilityZone) {
        const message = `The volume '${VolumeId}' is not in the same availability zone as instance '${InstanceId}'`;
        throw new AwsError('InvalidVolume.ZoneMismatch', message);
      }
      if (instance.BlockDeviceMappings?.some(({ DeviceName }) => DeviceName === Device)) {
        throw new AwsError('InvalidParameterValue', `Attachment point ${Device} is already in use`);
      }
    }),
  ];
};
