// A local cloud with modelled latencies and modelled machines, and the benchmark's ways into it.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { SFN } from '@aws-sdk/client-sfn';
import { DynamoDBDocument } from '@aws-sdk/lib-dynamodb';
import { SlipwayClient } from '../../lib/client';
import { Bucket } from '../../lib/store/bucket/bucket';
import type { OperationRecord } from '../../lib/store/table/records';
import { operationKey } from '../../lib/store/table/schema';
import { type LocalOptions, type LocalState, localDown, localDropEvents, localUp } from '../../local-cloud';
import { type Clients, clientsOf } from '../../local-cloud/endpoint/clients';
import { DOMAIN } from './cluster';

const PATIENCE_MS = 15 * 60_000;

export interface BenchCloud extends LocalState {
  home: string;
  api: SlipwayClient;
  /** Calls through these four are not logged, and use up no rate limit. */
  aws: Clients;
  sfn: SFN;
  table: DynamoDBDocument;
  bucket: Bucket;
}

const homes = new Set<string>();

/** Its schedule starts no sweep unless `sweeps` is set, so that what is counted belongs to what is measured. */
export async function benchCloud(options: LocalOptions & { sweeps?: boolean }): Promise<BenchCloud> {
  const home = mkdtempSync(join(tmpdir(), 'slipway-bench-'));
  homes.add(home);
  const cloud = await localUp({ machines: 'modelled', latency: 'aws', ...options, home, attached: true });
  if (!options.sweeps) await localDropEvents([{ 'detail-type': ['Scheduled Event'] }], home);
  const aws = clientsOf(cloud.awsEndpoint, cloud.region);
  await aws.route53.createHostedZone({ Name: DOMAIN, CallerReference: DOMAIN });
  return {
    ...cloud,
    home,
    api: new SlipwayClient({ apiUrl: cloud.apiUrl, credentials: 'unsigned' }),
    aws,
    sfn: new SFN(aws.config),
    table: DynamoDBDocument.from(new DynamoDBClient(aws.config), { marshallOptions: { removeUndefinedValues: true } }),
    bucket: new Bucket(cloud.stack.bucket, aws.s3),
  };
}

/** Set SLIPWAY_KEEP_TEST_HOMES to keep their logs. */
export async function stopClouds(): Promise<void> {
  const stop = async (home: string): Promise<void> => {
    await localDown(home);
    homes.delete(home);
    if (!process.env.SLIPWAY_KEEP_TEST_HOMES) rmSync(home, { recursive: true, force: true });
  };
  await Promise.all([...homes].map(stop));
}

/** Model seconds between two moments of the wall clock. Real work in between is stretched with the rest. */
export function modelSeconds({ timeScale }: BenchCloud, from: number, to: number): number {
  return ((to - from) / 1000) * timeScale;
}

/** Gives the first answer that is neither false nor missing. */
export async function until<T>(what: string, everyMs: number, poll: () => Promise<T | false | undefined>): Promise<T> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await delay(everyMs)) {
    const value = await poll();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

export type Ended = OperationRecord & { endedAt: string };

/** Read from the table, which has the operation's tasks, and costs the API function nothing. */
export function ended(cloud: BenchCloud, { cluster, id }: { cluster: string; id: string }): Promise<Ended> {
  return until(`operation ${id} of ${cluster} to end`, 3_000, async () => {
    const { Item } = await cloud.table.get({ TableName: cloud.stack.table, Key: operationKey(cluster, id) });
    return Item?.endedAt && (Item as Ended);
  });
}

export async function succeeded(cloud: BenchCloud, started: { cluster: string; id: string }): Promise<Ended> {
  const operation = await ended(cloud, started);
  if (operation.status === 'succeeded') return operation;
  throw new Error(`The ${operation.kind} of ${operation.cluster} ${operation.status}: ${operation.error?.message}`);
}
