import type { Filter, ResourceType, TagSpecification } from '@aws-sdk/client-ec2';
import { emptyAnswer, errorName, isError } from '../../aws/errors';
import { messageOf } from '../../failure';
import { type Creation, isNotFound } from './create-once';
import { isOfKind, storedIds } from './keys';
import { allPages, type Page, together } from './pages';
import { type Blueprint, done, type Observed, type Outcome, pending, type ReadContext } from './resource';
import { CLUSTER_ID_TAG, RESOURCE_TAG, type Tag, tagList, tagMap } from './tags';

export interface Ec2Query {
  Filters?: Filter[];
  ids?: string[];
  NextToken?: string;
}

/** How to read one kind of EC2 resource. */
export interface Ec2Kind<Item> {
  /** For people: "NAT gateway". */
  noun: string;
  page(query: Ec2Query): Promise<Page<Item>>;
  idOf(item: Item): string | undefined;
  tagsOf(item: Item): Tag[] | undefined;
  /** For kinds that stay listed after their end. An unknown state is not gone. */
  isGone?(item: Item): boolean;
  /** An id that ended long ago may give an empty list, and no error. */
  forgetsSilently?: boolean;
}

export interface Ec2Seen<Item> extends Observed {
  item: Item;
  tags: Record<string, string>;
}

export function filter(Name: string, ...Values: string[]): Filter {
  return { Name, Values };
}

/** Selects what the cluster owns, or with a key one resource of it. */
export function ownerFilters({ id }: Pick<Blueprint, 'id'>, key?: string): Filter[] {
  if (!id) throw new Error('Refusing to select resources without a cluster id.');
  return [filter(`tag:${CLUSTER_ID_TAG}`, id), ...(key ? [filter(`tag:${RESOURCE_TAG}`, key)] : [])];
}

export function tagSpecifications(type: ResourceType, tags: Record<string, string>): TagSpecification[] {
  return [{ ResourceType: type, Tags: tagList(tags) }];
}

export function seenOf<Item>(kind: Ec2Kind<Item>, item: Item | undefined): Ec2Seen<Item> {
  const id = item && kind.idOf(item);
  if (!item || !id) throw emptyAnswer(`a call for a ${kind.noun}`);
  const tags = tagMap(kind.tagsOf(item));
  return { id, key: tags[RESOURCE_TAG], label: `${kind.noun} ${id}`, item, tags };
}

/** Everything live that matches. */
export async function listEc2<Item>(kind: Ec2Kind<Item>, Filters: Filter[]): Promise<Ec2Seen<Item>[]> {
  const items = await allPages((NextToken) => kind.page({ Filters: Filters.length ? Filters : undefined, NextToken }));
  return items.filter((item) => !kind.isGone?.(item)).map((item) => seenOf(kind, item));
}

export async function lookUp<Item>(kind: Ec2Kind<Item>, id: string): Promise<Ec2Seen<Item> | 'gone' | undefined> {
  try {
    const items = await allPages((NextToken) => kind.page({ ids: [id], NextToken }));
    const item = items.find((each) => kind.idOf(each) === id);
    // EC2 answers an id that it does not know with an error, so silence proves nothing.
    if (!item && !kind.forgetsSilently) throw emptyAnswer(`a look-up of ${id}`);
    return item && (kind.isGone?.(item) ? 'gone' : seenOf(kind, item));
  } catch (error) {
    if (isNotFound(error) || /Malformed$/.test(errorName(error))) return undefined;
    throw error;
  }
}

/** The live resource of that id. */
export async function findEc2<Item>(kind: Ec2Kind<Item>, id: string): Promise<Ec2Seen<Item> | undefined> {
  const seen = await lookUp(kind, id);
  return seen === 'gone' ? undefined : seen;
}

/** `observe` for a resource kind: by tag, and by id for each stored one that the listing lacks. */
export async function observeEc2<Item>(
  context: ReadContext,
  resourceKind: string,
  kind: Ec2Kind<Item>,
): Promise<Ec2Seen<Item>[]> {
  const stored = storedIds(context, resourceKind);
  const tagged = (await listEc2(kind, ownerFilters(context.cluster))).filter(
    ({ key, tags }) => tags[CLUSTER_ID_TAG] === context.cluster.id && isOfKind(key, resourceKind),
  );
  const unlisted = [...stored.keys()].filter((id) => !tagged.some((seen) => seen.id === id));
  const confirmed = await together(unlisted.map((id) => findEc2(kind, id)));
  return [...tagged, ...confirmed.flatMap((seen) => (seen ? [{ ...seen, key: stored.get(seen.id) }] : []))];
}

/** What `createOnce` needs. `create` sends `tags` in its call. */
export function ec2Creation<Item>(
  { cluster }: ReadContext,
  kind: Ec2Kind<Item>,
  { key, tags, repeatable }: { key: string; tags: Record<string, string>; repeatable?: boolean },
  create: (clientToken: string) => Promise<Item | undefined>,
): Creation<Ec2Seen<Item>> {
  return {
    repeatable,
    byId: (id) => lookUp(kind, id),
    byTag: async () =>
      (await listEc2(kind, ownerFilters(cluster, key))).filter(
        (seen) => seen.key === key && seen.tags[CLUSTER_ID_TAG] === cluster.id,
      ),
    create: async (token) => ({ ...seenOf(kind, await create(token)), key, tags }),
  };
}

/** Runs a delete: already gone is success, and still in use is a wait. */
export async function removal(label: string, call: () => Promise<unknown>): Promise<Outcome> {
  try {
    await call();
    return done;
  } catch (error) {
    if (isNotFound(error)) return done;
    if (isError(error, 'DependencyViolation', 'ResourceInUse', 'IncorrectState') || /InUse$/.test(errorName(error))) {
      return pending(`${label} to be free: ${messageOf(error)}`);
    }
    throw error;
  }
}
