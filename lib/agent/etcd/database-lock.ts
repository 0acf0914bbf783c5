// etcd defragments only once a snapshot has ended, and serves nothing while it waits. So the two take turns.
import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../failure';
import { keys } from '../../protocol/layout';
import type { MachineContext } from '../base/context';
import { BucketLock } from '../base/locks';
import { memberName } from '../base/stored';

const LOCK_SECONDS = 60;

export interface Turn {
  /** Throws if the lock has run out, and another has had it since. */
  check(): Promise<void>;
  end(): Promise<void>;
}

/** One turn in the whole cluster. Gives nothing if another's has not ended within `waitSeconds`. */
export async function takeTurn(machine: MachineContext, waitSeconds: number): Promise<Turn | undefined> {
  const { bucket, config } = machine;
  // Not the member's name alone, since two of its own processes must take turns too.
  const holder = `${memberName(machine)}/${randomUUID()}`;
  const lock = new BucketLock(bucket, keys.databaseLock(config.cluster.id), holder, LOCK_SECONDS);
  const deadline = Date.now() + waitSeconds * 1000;
  while (!(await lock.take())) {
    if (Date.now() >= deadline) return undefined;
    await delay(1000);
  }
  // One write at a time: of two at once, one would fail its condition.
  const inTurn = (write: () => Promise<void>): Promise<void> => machine.alone(holder, write);
  const check = (): Promise<void> => inTurn(() => lock.keep());
  const renewal = setInterval(() => check().catch(() => undefined), (LOCK_SECONDS * 1000) / 4).unref();
  return {
    check,
    async end() {
      clearInterval(renewal);
      await inTurn(() => lock.release()).catch((error) =>
        machine.log(`The database's lock is left to run out: ${messageOf(error)}`),
      );
    },
  };
}
