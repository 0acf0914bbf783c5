import { CreateVolumeCommand, DeleteVolumeCommand, ModifyVolumeCommand, type Volume } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { unless } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { memberGroups } from '../../spec/groups';
import type { StackSettings } from '../../stack-settings';
import { actions } from '../identity/documents';
import { createOnce, currentToken } from '../shared/create-once';
import { changes } from '../shared/differences';
import { type Ec2Seen, ec2Creation, observeEc2, tagSpecifications } from '../shared/ec2-kind';
import { anywhere, createsTagged, ec2Tagging, onOwned } from '../shared/permissions';
import { removeUnlessBlocked } from '../shared/removal';
import { done, failed, pending, type ReadContext, type Resource } from '../shared/resource';
import { syncEc2Tags, tagDifferences } from '../shared/tag-sync';
import { isCopied } from '../shared/volume-origin';
import { volumes } from './kinds';
import { groupTags, memberSubnet, placed } from './placement';

const KIND = 'etcd-volume';
/** Holds the client token of the request that made the volume, which EC2 itself does not report. */
export const REQUEST_TAG = 'slipway:request';

export interface EtcdVolumeProps {
  zone: string;
  /** In GiB. */
  size: number;
  type: 'gp3';
  kmsKeyId?: string;
  tags: Record<string, string>;
}

/** The key may be the spec's or the account's default. Only EC2 can use it this way. */
function volumeKeys(stack: StackSettings): Permission {
  return {
    actions: actions('kms', 'CreateGrant Decrypt DescribeKey GenerateDataKeyWithoutPlaintext'),
    resources: ['*'],
    conditions: { StringLike: { 'kms:ViaService': `ec2.${stack.region}.*` } },
  };
}

/**
 * Anyone can copy tags, so they do not show who made a volume. Its stored id does. While none is stored, so does being
 * the blank volume of the request whose reply is still missing.
 */
function isOurs(context: ReadContext, { key = '', id, item, tags }: Ec2Seen<Volume>): boolean {
  const { id: storedId, usableId } = context.state[key] ?? {};
  if (storedId) return id === storedId;
  if (id === usableId) return true;
  if (isCopied(item)) return false;
  if (tags[REQUEST_TAG]) return tags[REQUEST_TAG] === currentToken(context, key);
  // The first release set no such tag. Before a member has had a volume, there was no data to copy.
  return !usableId && memberGroups(context.cluster.spec).some(({ name }) => key === `${KIND}/${name}`);
}

/** A member's etcd data, which outlives its machines. The member's agent attaches it, unless a create has. */
export const etcdVolume: Resource<EtcdVolumeProps, Ec2Seen<Volume>> = {
  kind: KIND,

  desired(cluster) {
    const { size, kmsKeyId } = cluster.spec.controlPlane.etcdVolume;
    return placed(cluster, memberGroups(cluster.spec)).map((member) => ({
      key: `${KIND}/${member.name}`,
      label: `etcd volume of ${member.name}`,
      needs: [],
      props: {
        zone: memberSubnet(cluster, member).zone,
        size,
        type: 'gp3',
        kmsKeyId: kmsKeyId ?? undefined,
        tags: groupTags(cluster, KIND, member),
      },
    }));
  },

  observe: async (context) => (await observeEc2(context, KIND, volumes)).filter((seen) => isOurs(context, seen)),

  leftAlone: async (context) =>
    (await observeEc2(context, KIND, volumes))
      .filter((seen) => seen.item.State !== 'deleting' && !isOurs(context, seen))
      .map(
        ({ id, key }) =>
          `The volume ${id} has the tags of ${key}, but Slipway did not make it, and neither uses nor deletes it. ` +
          'Remove its `slipway:` tags to end this note.',
      ),

  diff: (context, { props }, { item: { Size = props.size }, tags }) => [
    ...changes(Size < props.size && `its size is ${Size} GiB, not ${props.size}`),
    ...tagDifferences(context, props.tags, tags),
  ],

  ensure(context, desired) {
    const { key, label, props } = desired;
    const creation = ec2Creation(context, volumes, { key, tags: props.tags, repeatable: true }, (ClientToken) =>
      ec2().send(
        new CreateVolumeCommand({
          AvailabilityZone: props.zone,
          Size: props.size,
          VolumeType: props.type,
          Encrypted: true,
          KmsKeyId: props.kmsKeyId,
          TagSpecifications: tagSpecifications('volume', { ...props.tags, [REQUEST_TAG]: ClientToken }),
          ClientToken,
        }),
      ),
    );
    const byTag = async (): Promise<Ec2Seen<Volume>[]> =>
      (await creation.byTag()).filter((seen) => isOurs(context, seen));
    return createOnce(context, desired, { ...creation, byTag }, async (seen) => {
      const { State, Size = props.size } = seen.item;
      if (State === 'error') {
        const hint = 'Check that its KMS key is enabled. Delete the volume, then apply again to get a blank one.';
        return failed('VolumeFailed', `EC2 reports the ${label}, ${seen.id}, as failed.`, hint);
      }
      if (State !== 'available' && State !== 'in-use') return pending(`the ${label} (${State}) to be available`, 2);

      const before = context.state[key]?.usableId;
      if (before && before !== seen.id) context.note(`The ${label}, ${before}, has gone. ${seen.id} is blank.`);
      if (before !== seen.id) await context.save(key, { usableId: seen.id });
      if (Size < props.size) {
        // The error says that an earlier request is still being carried out.
        const growing = ec2().send(new ModifyVolumeCommand({ VolumeId: seen.id, Size: props.size }));
        if (!(await unless(growing, 'IncorrectModificationState'))) return pending(`the ${label} to grow`);
      }
      await syncEc2Tags(context, props.tags, seen);
      return done;
    });
  },

  async remove(context, seen) {
    if (seen.item.State === 'deleting') return done;
    return removeUnlessBlocked(
      context,
      seen,
      () => ec2().send(new DeleteVolumeCommand({ VolumeId: seen.id })),
      async () =>
        (seen.item.Attachments ?? []).map(({ InstanceId }) => ({ label: `instance ${InstanceId}`, mayClear: true })),
    );
  },

  removeAfter: ['instance-group'],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeVolumes')],
    ensure: [
      createsTagged(stack, 'ec2:CreateVolume'),
      onOwned(stack, 'ec2:ModifyVolume'),
      volumeKeys(stack),
      ...ec2Tagging(stack),
    ],
    remove: [onOwned(stack, 'ec2:DeleteVolume')],
  }),
};
