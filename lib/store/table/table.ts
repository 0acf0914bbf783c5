import { DynamoDBDocumentClient, GetCommand, UpdateCommand, type UpdateCommandInput } from '@aws-sdk/lib-dynamodb';
import { dynamodb } from '../../aws/dynamodb';
import { unless } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { Failure } from '../../failure';
import { withLaterDefaults } from '../../spec/later-fields';
import type { ClusterSpec } from '../../spec/schema';
import type { StackSettings } from '../../stack-settings';
import { stackSettings } from '../../stack-settings';
import { packRequest, unpack } from './packing';
import { SCHEMA_VERSION } from './records';
import type { Key } from './schema';
import { LIST_INDEX } from './schema';

let client: DynamoDBDocumentClient | undefined;

export function table(): DynamoDBDocumentClient {
  if (client) return client;
  client = DynamoDBDocumentClient.from(dynamodb(), { marshallOptions: { removeUndefinedValues: true } });
  client.middlewareStack.add(
    (next) => async (args) => {
      const reply = await next({ ...args, input: packRequest(args.input) });
      return { ...reply, output: unpack(reply.output) };
    },
    { step: 'initialize', name: 'packValues', override: true },
  );
  return client;
}

export const tableName = (): string => stackSettings().table;

export interface Page<T> {
  items: T[];
  /** Pass it as `after` to get the next page. */
  next?: string;
}

export interface PageRequest {
  limit?: number;
  after?: string;
}

/** Drops the keys, fills in the spec's later defaults, and refuses an item that a later release wrote in a format which this one would damage. */
export function opened<T>(item: Record<string, unknown>): T {
  const { pk, sk, listed: _listed, ...record } = item;
  if (Number(record.schemaVersion) > SCHEMA_VERSION) {
    throw new Failure(
      'NewerFormat',
      `The item ${pk} ${sk} has format ${record.schemaVersion}, and this release reads up to ${SCHEMA_VERSION}.`,
      'Deploy the release that wrote it, or a later one.',
    );
  }
  return (record.spec ? { ...record, spec: withLaterDefaults(record.spec as ClusterSpec) } : record) as T;
}

export async function getItem<T>(key: Key): Promise<T | undefined> {
  const { Item } = await table().send(new GetCommand({ TableName: tableName(), Key: key, ConsistentRead: true }));
  return Item && opened<T>(Item);
}

/** An expression in which `#name` stands for the attribute `name`, and `:value` for `values[':value']`. */
export interface Guard {
  expression: string;
  values?: Record<string, unknown>;
}

/** Sets each field, or removes it where its value is `undefined`. A path of several names reaches into a map. */
export type Changes = [path: string[], value: unknown][];

export function changes<T>(fields: { [Name in keyof T]?: T[Name] | undefined } & { listed?: undefined }): Changes {
  return Object.entries(fields).map(([name, value]) => [[name], value]);
}

export function updateInput(key: Key, list: Changes, guard: Guard): UpdateCommandInput & { UpdateExpression: string } {
  const names: Record<string, string> = {};
  const values: Record<string, unknown> = { ...guard.values };
  const clauses = { SET: [] as string[], REMOVE: [] as string[] };
  for (const [alias] of guard.expression.matchAll(/#\w+/g)) names[alias] = alias.slice(1);
  list.forEach(([path, value], index) => {
    const aliases = path.map((name, depth) => {
      names[`#f${index}_${depth}`] = name;
      return `#f${index}_${depth}`;
    });
    if (value === undefined) clauses.REMOVE.push(aliases.join('.'));
    else {
      values[`:f${index}`] = value;
      clauses.SET.push(`${aliases.join('.')} = :f${index}`);
    }
  });
  return {
    TableName: tableName(),
    Key: key,
    UpdateExpression: Object.entries(clauses)
      .flatMap(([verb, parts]) => (parts.length > 0 ? [`${verb} ${parts.join(', ')}`] : []))
      .join(' '),
    ConditionExpression: guard.expression,
    ExpressionAttributeNames: names,
    ExpressionAttributeValues: Object.keys(values).length > 0 ? values : undefined,
  };
}

/** False if the guard did not hold. */
export async function updateItem(key: Key, list: Changes, guard: Guard): Promise<boolean> {
  const call = table().send(new UpdateCommand(updateInput(key, list, guard)));
  return (await unless(call, 'ConditionalCheckFailed')) !== undefined;
}

/** Gives the item an empty map of this name, unless it has one: DynamoDB sets no key in a map that is not there. */
export async function addMap(key: Key, name: string, guard: Guard): Promise<boolean> {
  const input = updateInput(key, [[[name], {}]], guard);
  const UpdateExpression = input.UpdateExpression.replace(/(\S+) = (\S+)/, '$1 = if_not_exists($1, $2)');
  const call = table().send(new UpdateCommand({ ...input, UpdateExpression }));
  return (await unless(call, 'ConditionalCheckFailed')) !== undefined;
}

export function onTable(stack: StackSettings, ...actions: string[]): Permission {
  const arn = `arn:${stack.partition}:dynamodb:${stack.region}:${stack.accountId}:table/${stack.table}`;
  return {
    actions: actions.map((action) => `dynamodb:${action}`),
    resources: [arn, `${arn}/index/${LIST_INDEX.name}`],
  };
}
