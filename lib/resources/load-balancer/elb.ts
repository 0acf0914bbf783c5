// What load balancers, target groups and listeners have in common.
import { AddTagsCommand, DescribeTagsCommand, RemoveTagsCommand } from '@aws-sdk/client-elastic-load-balancing-v2';
import { elbv2 } from '../../aws/elbv2';
import { emptyAnswer } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { awsName } from '../../spec/names';
import type { StackSettings } from '../../stack-settings';
import { ifFound } from '../shared/create-once';
import type { Scheme } from '../shared/endpoints';
import { onOwned } from '../shared/permissions';
import type { Blueprint, Context, Observed } from '../shared/resource';
import { syncTags } from '../shared/tag-sync';
import { tagList, tagMap } from '../shared/tags';

export const SCHEMES: Scheme[] = ['public', 'internal'];

export type Attributes = Record<string, string>;

export interface ElbSeen<Item> extends Observed {
  item: Item;
  tags: Record<string, string>;
}

/** It holds the cluster's id, and AWS keeps it unique. So the name finds the thing, where ELB has no search by tag. */
export function elbName({ id }: Pick<Blueprint, 'id'>, scheme: Scheme): string {
  return awsName(id, scheme === 'public' ? 'api' : 'api-int', 32);
}

/** The one thing that was asked for by name or ARN. ELB reports a missing one with an error, never with silence. */
export function theOne<Item>(items: Item[] | undefined, call: string): Item {
  if (!items?.[0]) throw emptyAnswer(call);
  return items[0];
}

export async function elbTags(arn: string): Promise<Record<string, string>> {
  const reply = await elbv2().send(new DescribeTagsCommand({ ResourceArns: [arn] }));
  return tagMap(theOne(reply.TagDescriptions, 'DescribeTags').Tags);
}

/** Nothing if it has gone meanwhile. */
export async function withDetails<Item>(
  seen: Observed & { item: Item },
  attributes: Promise<{ Attributes?: { Key?: string; Value?: string }[] }>,
): Promise<(ElbSeen<Item> & { attributes: Attributes }) | undefined> {
  const read = await ifFound(Promise.all([elbTags(seen.id), attributes]));
  return read && { ...seen, tags: read[0], attributes: tagMap(read[1].Attributes) };
}

export function syncElbTags(context: Context, wanted: Record<string, string>, seen: ElbSeen<unknown>): Promise<void> {
  const ResourceArns = [seen.id];
  return syncTags(context, wanted, seen.tags, {
    set: (tags) => elbv2().send(new AddTagsCommand({ ResourceArns, Tags: tagList(tags) })),
    remove: (TagKeys) => elbv2().send(new RemoveTagsCommand({ ResourceArns, TagKeys })),
  });
}

export function wrongAttributes(wanted: Attributes, actual: Attributes): { Key: string; Value: string }[] {
  return tagList(wanted).filter(({ Key, Value }) => actual[Key] !== Value);
}

export function sameMembers(a: (string | undefined)[], b: (string | undefined)[]): boolean {
  return a.every((each) => b.includes(each)) && b.every((each) => a.includes(each));
}

export function elbActions(...names: string[]): string[] {
  return names.map((name) => `elasticloadbalancing:${name}`);
}

export function elbTagging(stack: StackSettings): Permission[] {
  const CreateAction = ['CreateLoadBalancer', 'CreateTargetGroup', 'CreateListener'];
  return [
    {
      actions: elbActions('AddTags'),
      resources: ['*'],
      conditions: { StringEquals: { 'elasticloadbalancing:CreateAction': CreateAction } },
    },
    onOwned(stack, ...elbActions('AddTags', 'RemoveTags')),
  ];
}
