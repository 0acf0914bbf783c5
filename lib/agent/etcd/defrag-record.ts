// The last failure of the members' own defragmenting. It makes them pause, and validation warns of it.
import { messageOf } from '../../failure';
import { keys } from '../../protocol/layout';
import { redact } from '../../redact';
import { readRecord } from '../../store/bucket/records';
import type { MachineContext } from '../base/context';
import { isOlder } from '../base/stored-backups';

const PAUSE_SECONDS = 3600;

interface DefragFailure {
  failedAt: string;
  message: string;
}

/** Why it failed, for as long as the pause lasts. A bucket that cannot be read must not hide etcd's status. */
export async function defragProblem({ bucket, config }: MachineContext): Promise<string | undefined> {
  const failure = await readRecord<DefragFailure>(bucket, keys.defragProblem(config.cluster.id)).catch(() => undefined);
  return failure && !isOlder(failure.failedAt, PAUSE_SECONDS, new Date()) ? failure.message : undefined;
}

export async function storeDefragProblem({ bucket, config }: MachineContext, error: unknown): Promise<void> {
  const failure: DefragFailure = { failedAt: new Date().toISOString(), message: redact(messageOf(error)) };
  await bucket.writeJson(keys.defragProblem(config.cluster.id), failure);
}

export function clearDefragProblem({ bucket, config }: MachineContext): Promise<void> {
  return bucket.remove([keys.defragProblem(config.cluster.id)]);
}
