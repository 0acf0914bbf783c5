// The mark in the bucket by which members refuse the commands of an operation that has ended.
import { LeaseLost } from '../../lib/engine/errors';
import { keys } from '../../lib/protocol/layout';
import { runCommand } from '../../lib/stages/shared/command';
import { MemoryBucket } from '../agent/memory';
import { contextOf, recordOf } from '../support/resources';

const record = recordOf();
const MARK = keys.lease(record.id);

async function bucketWith(number?: number) {
  const bucket = new MemoryBucket();
  if (number) await bucket.writeJson(MARK, { number });
  return bucket;
}

/** One poll of a task of the operation with lease 4, on a cluster with no members. `remember` checks that lease. */
function send(bucket, remember = async () => {}) {
  const task = { operation: { id: 'op', lease: 4 }, memo: {}, taskKey: 'task', once: async () => [], remember };
  return runCommand({ ...contextOf(record), ...task, bucket }, 'status', () => ({}), 'a status');
}

test.each([
  ['no mark', undefined],
  ["an earlier operation's", 3],
  ['a later one, left from before the table was restored', 9],
])('an operation that holds the lease writes its mark over %s', async (_, number) => {
  const bucket = await bucketWith(number);
  await send(bucket);
  expect(await bucket.readJson(MARK)).toEqual({ number: 4 });
});

test('an invocation that outlives its operation leaves the later mark', async () => {
  const bucket = await bucketWith(5);
  await expect(send(bucket, () => Promise.reject(new LeaseLost('op')))).rejects.toThrow(LeaseLost);
  expect(await bucket.readJson(MARK)).toEqual({ number: 5 });
});

test('so does one whose operation ends just after it has checked its lease', async () => {
  const bucket = await bucketWith(3);
  let hasEnded = false;
  const remember = async () => {
    if (hasEnded) throw new LeaseLost('op');
    hasEnded = await bucket.writeJson(MARK, { number: 5 });
  };
  await expect(send(bucket, remember)).rejects.toThrow(LeaseLost);
  expect(await bucket.readJson(MARK)).toEqual({ number: 5 });
});
