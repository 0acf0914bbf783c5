// A rollout is one item, and one more for each of its clusters, so that no item grows with the fleet. All of them expire.
import { setTimeout as delay } from 'node:timers/promises';
import { BatchWriteCommand, PutCommand, paginateQuery, QueryCommand } from '@aws-sdk/lib-dynamodb';
import type { Cause } from '../../failure';
import type { Caller, ROLLOUT_STATUSES, TURN_STATUSES } from './records';
import { EXPIRY_ATTRIBUTE, ROLLOUTS, rolloutKey, turnKey } from './schema';
import { changes, getItem, opened, type Page, type PageRequest, table, tableName, updateItem } from './table';

/** Well beyond ten waves with the longest soak. */
const KEPT_SECONDS = 180 * 86_400;
/** The most that one BatchWriteItem takes. */
const BATCH = 25;

/** What a user has asked for. */
export interface RolloutRequest {
  /** A pattern in which `*` is any text. No cluster of another name is reached. */
  names: string;
  /** A selector for each. A cluster is in the first that it matches. */
  waves: string[];
  kubernetesVersion?: string;
  updateImage?: boolean;
  soak: string;
  maxParallel: number;
}

/** What the request came to when the rollout began. Later waves get nothing that the first has not tried. */
export interface RolloutTarget {
  /** Exact. */
  kubernetesVersion?: string;
  /** With `updateImage`: the ids of the newest images, by source and architecture. */
  images?: Record<string, string>;
}

export interface RolloutRecord {
  schemaVersion: number;
  /** Sorts by time. */
  id: string;
  status: (typeof ROLLOUT_STATUSES)[number];
  request: RolloutRequest;
  target: RolloutTarget;
  requestedBy: Caller;
  startedAt: string;
  endedAt?: string;
  /** The one that it is at, from 1. */
  wave: number;
  soakUntil?: string;
  /** Its newest execution, counted from 1, and when that was recorded. */
  execution: { number: number; since: string };
  /** Why it halted. */
  error?: Cause;
}

/** One cluster's part in a rollout. */
export interface Turn {
  name: string;
  clusterId: string;
  wave: number;
  status: (typeof TURN_STATUSES)[number];
  operation?: string;
  detail?: string;
  /** When the cluster last changed. The soak counts from then. */
  changedAt?: string;
  /** It was found valid after the soak. False if it had been stopped or deleted by then. */
  soaked?: boolean;
}

export async function addRollout(rollout: RolloutRecord, turns: Turn[]): Promise<void> {
  const expiry = { [EXPIRY_ATTRIBUTE]: Math.floor(Date.now() / 1000) + KEPT_SECONDS };
  const { id, schemaVersion } = rollout;
  let left: object[] = turns.map((turn) => ({
    PutRequest: { Item: { ...turn, ...turnKey(id, turn.wave, turn.name), ...expiry, schemaVersion } },
  }));
  while (left.length > 0) {
    const reply = await table().send(new BatchWriteCommand({ RequestItems: { [tableName()]: left.slice(0, BATCH) } }));
    const refused = reply.UnprocessedItems?.[tableName()] ?? [];
    if (refused.length > 0) await delay(100 + Math.random() * 200);
    left = [...refused, ...left.slice(BATCH)];
  }
  // Last, so that no rollout is ever seen with only some of its clusters.
  await table().send(new PutCommand({ TableName: tableName(), Item: { ...rollout, ...rolloutKey(id), ...expiry } }));
}

export const getRollout = (id: string): Promise<RolloutRecord | undefined> => getItem(rolloutKey(id));

/** Newest first. */
export async function listRollouts({ limit = 25, after }: PageRequest = {}): Promise<Page<RolloutRecord>> {
  const reply = await table().send(
    new QueryCommand({
      TableName: tableName(),
      KeyConditionExpression: 'pk = :pk',
      ExpressionAttributeValues: { ':pk': ROLLOUTS },
      ExclusiveStartKey: after ? rolloutKey(after) : undefined,
      ScanIndexForward: false,
      ConsistentRead: true,
      Limit: limit,
    }),
  );
  return { items: (reply.Items ?? []).map((item) => opened<RolloutRecord>(item)), next: reply.LastEvaluatedKey?.sk };
}

/** False, with nothing written, once it has ended. */
export function updateRunningRollout(id: string, fields: Partial<RolloutRecord>): Promise<boolean> {
  return updateItem(rolloutKey(id), changes(fields), {
    expression: '#status = :running',
    values: { ':running': 'running' },
  });
}

/** Those of the waves up to and with `wave`, in order. */
export async function listTurns(id: string, wave: number): Promise<Turn[]> {
  const { pk, sk } = turnKey(id, wave + 1, '');
  const query = {
    TableName: tableName(),
    KeyConditionExpression: 'pk = :pk AND sk < :end',
    ExpressionAttributeValues: { ':pk': pk, ':end': sk },
    ConsistentRead: true,
  };
  const turns: Turn[] = [];
  for await (const { Items = [] } of paginateQuery({ client: table() }, query))
    turns.push(...Items.map((item) => opened<Turn>(item)));
  return turns;
}

/** Changes the turn in place too. */
export async function updateTurn(id: string, turn: Turn, fields: Partial<Turn>): Promise<void> {
  await updateItem(turnKey(id, turn.wave, turn.name), changes(fields), { expression: 'attribute_exists(#wave)' });
  Object.assign(turn, fields);
}

/** Gives what it has written, or would have if the rollout had not ended already. */
export async function endRollout(
  id: string,
  status: RolloutRecord['status'],
  error?: Cause,
): Promise<Partial<RolloutRecord>> {
  const fields = { status, endedAt: new Date().toISOString(), soakUntil: undefined, error };
  await updateRunningRollout(id, fields);
  return fields;
}
