// Which members have lately failed to receive a command. They are asked last, so that only one command waits for each.

import { ageInSeconds } from '../../inspect/machines/reports';
import { keys } from '../../protocol/layout';
import type { ReadContext } from '../../resources/shared/resource';

const REMEMBERED_SECONDS = 900;

interface Unreached {
  formatVersion: 1;
  /** The latest is last. */
  members: { instanceId: string; at: string }[];
}

async function recent({ bucket, cluster }: ReadContext): Promise<Unreached['members']> {
  const stored = await bucket.readJson<Unreached>(keys.unreached(cluster.id));
  return (stored?.members ?? []).filter(({ at }) => ageInSeconds(at) < REMEMBERED_SECONDS);
}

export async function readUnreached(context: ReadContext): Promise<string[]> {
  return (await recent(context)).map(({ instanceId }) => instanceId);
}

/** Of two notes at once, one may be lost. That costs one more wait. */
export async function noteUnreached(context: ReadContext, instanceId: string): Promise<void> {
  const others = (await recent(context)).filter((each) => each.instanceId !== instanceId);
  const unreached: Unreached = { formatVersion: 1, members: [...others, { instanceId, at: new Date().toISOString() }] };
  await context.bucket.writeJson(keys.unreached(context.cluster.id), unreached);
}
