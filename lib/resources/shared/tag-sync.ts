import { CreateTagsCommand, DeleteTagsCommand } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import type { Context, Difference, ReadContext } from './resource';
import { tagList } from './tags';

type Tags = Record<string, string>;

export interface TagChanges {
  set: Tags;
  remove: string[];
}

const userTagKeys = ({ lifecycle }: ReadContext): string[] => lifecycle.userTags?.keys ?? [];

export function tagChanges(context: ReadContext, wanted: Tags, actual: Tags): TagChanges {
  return {
    set: Object.fromEntries(Object.entries(wanted).filter(([key, value]) => actual[key] !== value)),
    remove: userTagKeys(context).filter((key) => Object.hasOwn(actual, key) && !Object.hasOwn(wanted, key)),
  };
}

export function tagDifferences(context: ReadContext, wanted: Tags, actual: Tags): Difference[] {
  const { set, remove } = tagChanges(context, wanted, actual);
  const keys = [...Object.keys(set), ...remove];
  return keys.length ? [{ action: 'change', detail: `tags differ: ${keys.join(', ')}` }] : [];
}

export async function syncTags(
  context: Context,
  wanted: Tags,
  actual: Tags,
  calls: { set(tags: Tags): Promise<unknown>; remove(keys: string[]): Promise<unknown> },
): Promise<void> {
  const known = userTagKeys(context);
  const added = Object.keys(context.cluster.spec.tags).filter((key) => !known.includes(key));
  if (added.length) await context.saveLifecycle('userTags', { keys: [...known, ...added] });

  const { set, remove } = tagChanges(context, wanted, actual);
  if (remove.length) await calls.remove(remove);
  if (Object.keys(set).length) await calls.set(set);
}

export function syncEc2Tags(context: Context, wanted: Tags, { id, tags }: { id: string; tags: Tags }): Promise<void> {
  return syncTags(context, wanted, tags, {
    set: (set) => ec2().send(new CreateTagsCommand({ Resources: [id], Tags: tagList(set) })),
    remove: (keys) => ec2().send(new DeleteTagsCommand({ Resources: [id], Tags: keys.map((Key) => ({ Key })) })),
  });
}
