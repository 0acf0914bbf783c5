// The one mark left on a borrowed subnet: the tag by which Kubernetes finds where to put a Service's load balancer.
// The role tags are not added, because clusters share them and no one cluster could take them away again.
import { CreateTagsCommand, DeleteTagsCommand } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import type { Permission } from '../../aws/permission';
import type { StackSettings } from '../../stack-settings';
import { filter, findEc2, listEc2, removal } from '../shared/ec2-kind';
import { storedIds } from '../shared/keys';
import { together } from '../shared/pages';
import { anywhere, onEc2Types } from '../shared/permissions';
import { done, type Resource } from '../shared/resource';
import { kubernetesTag } from '../shared/tags';
import { subnets } from './kinds';

export interface SubnetTagProps {
  subnetId: string;
  tagKey: string;
  tagValue: 'shared';
}

function tagging(stack: StackSettings): Permission {
  return {
    ...onEc2Types(stack, ['subnet'], 'ec2:CreateTags', 'ec2:DeleteTags'),
    // Without the second condition, a DeleteTags that names no key would pass, and remove every tag.
    conditions: { 'ForAllValues:StringLike': { 'aws:TagKeys': kubernetesTag('*') }, Null: { 'aws:TagKeys': 'false' } },
  };
}

export const subnetTag: Resource<SubnetTagProps> = {
  kind: 'subnet-tag',

  desired: (cluster) =>
    cluster.resolved.subnets
      .flatMap(({ id }) => id ?? [])
      .map((subnetId) => ({
        key: `subnet-tag/${subnetId}`,
        label: `Kubernetes tag on ${subnetId}`,
        props: { subnetId, tagKey: kubernetesTag(cluster.id), tagValue: 'shared' },
        needs: [],
      })),

  async observe(context) {
    if (!context.cluster.spec.network.vpcId) return [];
    const tagKey = kubernetesTag(context.cluster.id);
    const listed = await listEc2(subnets, [filter(`tag:${tagKey}`, 'shared')]);
    const unlisted = [...storedIds(context, 'subnet-tag').keys()].filter(
      (id) => !listed.some((seen) => seen.id === id),
    );
    return [...listed, ...(await together(unlisted.map((id) => findEc2(subnets, id))))].flatMap((seen) =>
      seen?.tags[tagKey] === 'shared'
        ? [{ key: `subnet-tag/${seen.id}`, id: seen.id, label: `Kubernetes tag on ${seen.id}` }]
        : [],
    );
  },

  diff: () => [],

  async ensure(context, { key, props }) {
    if (context.state[key]?.id !== props.subnetId) await context.save(key, { id: props.subnetId });
    const Tags = [{ Key: props.tagKey, Value: props.tagValue }];
    await ec2().send(new CreateTagsCommand({ Resources: [props.subnetId], Tags }));
    return done;
  },

  remove: ({ cluster }, { id, label }) =>
    removal(label, () =>
      ec2().send(new DeleteTagsCommand({ Resources: [id], Tags: [{ Key: kubernetesTag(cluster.id) }] })),
    ),

  removeAfter: [],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeSubnets')],
    ensure: [tagging(stack)],
    remove: [tagging(stack)],
  }),
};
