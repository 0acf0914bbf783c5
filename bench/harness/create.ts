// One timed create of the benchmark's cluster.
import { stagedFiles } from '../../lib/store/bucket/staged';
import { seededDurations } from '../../local-cloud/endpoint/durations';
import { type BenchCloud, type Ended, modelSeconds, succeeded } from './cloud';
import { clusterSpec, NAME, SHAPE } from './cluster';
import { createFloor } from './floor';
import { lengthOf } from './graph';
import { createLimit, secondsUntilHealthy } from './limit';
import { lastNodeJoined, targetGroups, targetsAreHealthy } from './observe';
import { secondsText } from './part';

/** Model seconds from the request. */
export interface TimedCreate {
  /** Until every node has joined and is able to be Ready, and every member is a healthy target. */
  slipwaySeconds: number;
  /** Until the operation has also applied the add-ons, taken a snapshot, validated the cluster and succeeded. */
  reportedSeconds: number;
  /** The least that any design allows, and the least that Slipway's does. */
  floorSeconds: number;
  limitSeconds: number;
  operation: Ended;
}

function networkPluginApplied({ steps }: Ended): number {
  const endedAt = steps.find(({ name }) => name === 'Network plugin and cloud controller')?.endedAt;
  if (!endedAt) throw new Error('The create has no step that applied the network plugin.');
  return Date.parse(endedAt);
}

export async function timedCreate(cloud: BenchCloud, name = NAME): Promise<TimedCreate> {
  const staged = (await stagedFiles(cloud.bucket)).length > 0;
  const others = await targetGroups(cloud);
  const began = Date.now();
  const started = await cloud.api.create(name, clusterSpec(name));
  const [operation, healthy] = await Promise.all([succeeded(cloud, started), targetsAreHealthy(cloud, others)]);
  const usable = Math.max(healthy, networkPluginApplied(operation), await lastNodeJoined(cloud, operation.clusterId));
  const shape = { ...SHAPE, staged, lateRegistration: cloud.lateRegistration };
  const duration = seededDurations('aws', cloud.seed);
  const limit = createLimit(shape, duration);
  const [seen, earliest] = [modelSeconds(cloud, began, healthy), secondsUntilHealthy(limit)];
  if (seen < earliest) {
    throw new Error(
      `With seed ${cloud.seed}, the targets were healthy at ${secondsText(seen)}, before the limit's ${secondsText(earliest)}: it or the model is wrong.`,
    );
  }
  return {
    slipwaySeconds: modelSeconds(cloud, began, usable),
    reportedSeconds: modelSeconds(cloud, began, Date.parse(operation.endedAt)),
    floorSeconds: lengthOf(createFloor(shape, duration)),
    limitSeconds: lengthOf(limit),
    operation,
  };
}
