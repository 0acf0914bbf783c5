import * as classic from '@aws-sdk/client-elastic-load-balancing';
import * as v2 from '@aws-sdk/client-elastic-load-balancing-v2';
import { classicElb } from '../../aws/elb';
import { elbv2 } from '../../aws/elbv2';
import { elbActions } from '../load-balancer/elb';
import { vpcRef } from '../network/refs';
import { ifFound } from '../shared/create-once';
import { allPages, chunks } from '../shared/pages';
import { anywhere } from '../shared/permissions';
import { knownValue } from '../shared/refs';
import type { Observed, ReadContext } from '../shared/resource';
import { type Tag, tagMap } from '../shared/tags';
import { assumesCleanupRole } from './cleanup-policies';
import { removeInSession } from './cleanup-session';
import { leftover, madeByKubernetes } from './leftover';

type TagReader = (ids: string[]) => Promise<{ id?: string; tags?: Tag[] }[]>;

const MAX_TAG_READS = 20;

const classicTags: TagReader = async (LoadBalancerNames) => {
  const { TagDescriptions = [] } = await classicElb().send(new classic.DescribeTagsCommand({ LoadBalancerNames }));
  return TagDescriptions.map((each) => ({ id: each.LoadBalancerName, tags: each.Tags }));
};

const v2Tags: TagReader = async (ResourceArns) => {
  const { TagDescriptions = [] } = await elbv2().send(new v2.DescribeTagsCommand({ ResourceArns }));
  return TagDescriptions.map((each) => ({ id: each.ResourceArn, tags: each.Tags }));
};

/** One id that has just gone fails the whole call, so then each is asked for alone. */
async function readTags(read: TagReader, ids: string[]): ReturnType<TagReader> {
  const all = await ifFound(read(ids));
  if (all || ids.length === 1) return all ?? [];
  const found: Awaited<ReturnType<TagReader>> = [];
  for (const id of ids) found.push(...(await readTags(read, [id])));
  return found;
}

/** ELB has no search by tag. Going by the VPC first keeps the reads few in a large account. */
async function ownIds(
  context: ReadContext,
  read: TagReader,
  all: { id?: string; vpcId?: string }[],
): Promise<string[]> {
  const ours = knownValue(context, vpcRef(context.cluster));
  const ids = all.filter(({ vpcId }) => !ours || !vpcId || vpcId === ours).flatMap(({ id }) => id ?? []);
  const own: string[] = [];
  for (const batch of chunks(ids, MAX_TAG_READS)) {
    const tagged = await readTags(read, batch);
    own.push(...tagged.flatMap(({ id, tags }) => (id && madeByKubernetes(context.cluster, tagMap(tags)) ? [id] : [])));
  }
  return own;
}

export const kubernetesLoadBalancer = leftover<Observed>({
  kind: 'kubernetes-load-balancer',

  async observe(context) {
    const old = await allPages(async (Marker) => {
      const reply = await classicElb().send(new classic.DescribeLoadBalancersCommand({ Marker }));
      const items = reply.LoadBalancerDescriptions?.map((each) => ({ id: each.LoadBalancerName, vpcId: each.VPCId }));
      return { items, next: reply.NextMarker };
    });
    const current = await allPages(async (Marker) => {
      const reply = await elbv2().send(new v2.DescribeLoadBalancersCommand({ Marker }));
      return {
        items: reply.LoadBalancers?.map((each) => ({ id: each.LoadBalancerArn, vpcId: each.VpcId })),
        next: reply.NextMarker,
      };
    });
    const ids = [...(await ownIds(context, classicTags, old)), ...(await ownIds(context, v2Tags, current))];
    return ids.map((id) => ({ id, label: `load balancer ${id}` }));
  },

  remove: (context, seen) =>
    removeInSession(context, seen, (session) =>
      seen.id.startsWith('arn:')
        ? session.elbv2().send(new v2.DeleteLoadBalancerCommand({ LoadBalancerArn: seen.id }))
        : session.classicElb().send(new classic.DeleteLoadBalancerCommand({ LoadBalancerName: seen.id })),
    ),

  // While a control plane runs, it would make them again.
  removeAfter: ['instance-group'],

  permissions: (stack) => ({
    observe: [anywhere(...elbActions('DescribeLoadBalancers', 'DescribeTags'))],
    ensure: [],
    remove: [assumesCleanupRole(stack)],
  }),
});

export const kubernetesTargetGroup = leftover<Observed & { usedBy: string[] }>({
  kind: 'kubernetes-target-group',

  async observe(context) {
    const groups = await allPages(async (Marker) => {
      const reply = await elbv2().send(new v2.DescribeTargetGroupsCommand({ Marker }));
      const items = reply.TargetGroups?.map((each) => ({
        id: each.TargetGroupArn,
        vpcId: each.VpcId,
        usedBy: each.LoadBalancerArns,
      }));
      return { items, next: reply.NextMarker };
    });
    // A user may put the cluster's tag on a target group that they lend to it. It is still theirs.
    const borrowed = context.cluster.spec.workers.flatMap(({ targetGroupArns }) => targetGroupArns);
    const others = groups.filter(({ id = '' }) => !borrowed.includes(id));
    return (await ownIds(context, v2Tags, others)).map((id) => ({
      id,
      label: `target group ${id}`,
      usedBy: groups.find((group) => group.id === id)?.usedBy ?? [],
    }));
  },

  remove: (context, seen) =>
    removeInSession(
      context,
      seen,
      (session) => session.elbv2().send(new v2.DeleteTargetGroupCommand({ TargetGroupArn: seen.id })),
      async () => seen.usedBy.map((label) => ({ label, mayClear: true })),
    ),

  removeAfter: ['kubernetes-load-balancer'],

  permissions: (stack) => ({
    observe: [anywhere(...elbActions('DescribeTargetGroups', 'DescribeTags'))],
    ensure: [],
    remove: [assumesCleanupRole(stack)],
  }),
});
