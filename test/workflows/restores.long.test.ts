// Restores that end at awkward moments, or follow other unfinished work, on modelled machines.
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { DynamoDBDocument } from '@aws-sdk/lib-dynamodb';
import { clusterKey } from '../../lib/store/table/schema';
import { aws, cloud, inject, LONG, put, sfn, waitingFor } from '../support/failures';
import { backedUp } from '../support/restores';
import { ended, start, until } from '../support/workflows';

jest.setTimeout(LONG);

const stopInConsole = (_cluster, { executions }) => sfn.stopExecution({ executionArn: executions[0].arn });

test.concurrent.each([
  ['cancelled', (cluster) => cluster.cancel()],
  ['stopped', stopInConsole],
])('a restore that is %s with the members down brings them back with their data, unasked', async (name, end) => {
  const cluster = await backedUp(name, { controlPlane: { count: name === 'stopped' ? 1 : 3 } });
  const { operation, release } = await cluster.restoreUntil(
    's3',
    'CopyObject',
    `backups/${cluster.id}/${cluster.backup}`,
  );
  expect(await cluster.write('down')).toBe(false);
  await end(cluster, operation);
  await release();

  await until(async () => (await cluster.get('')).phase === 'ready', 120);
  expect(await cluster.keys()).toEqual(['after', 'before']);
  expect((await cluster.get('/operations')).items[0]).toMatchObject({ kind: 'repair', status: 'succeeded' });
});

test.concurrent("a restore finishes after a group's removal was cancelled", async () => {
  const workers = ['stays', 'leaves'].map((name) => ({ name, min: 1, max: 1 }));
  const timeouts = { bootstrap: '3m' };
  const cluster = await backedUp('removal', { workers, timeouts });
  const unblock = await inject({ kind: 'drain-blocked', group: 'leaves', pod: 'shop/db-0', budget: 'shop/db' });
  await waitingFor(await put('removal', { workers: workers.slice(0, 1), timeouts }), 'Roll workers', 'to leave');
  await cluster.cancel();
  await unblock();

  const { status, error } = await ended(cloud, await cluster.restore());
  expect([status, error]).toEqual(['succeeded', undefined]);
  expect(await cluster.keys()).toEqual(['before']);
  expect((await cluster.get('')).phase).toBe('degraded');
  await cluster.apply({ workers: workers.slice(0, 1) });
  expect((await cluster.get('')).phase).toBe('ready');
});

test.concurrent("a restore is refused untouched if the members' image has gone", async () => {
  const { ImageId } = await aws.ec2.registerImage({ Name: 'members', Architecture: 'x86_64' });
  const cluster = await backedUp('imageless', { controlPlane: { image: ImageId } });
  const members = await cluster.members();
  await aws.ec2.deregisterImage({ ImageId });

  const { status, error } = await ended(cloud, await cluster.restore());
  expect([status, error.message]).toEqual(['failed', expect.stringContaining(ImageId)]);
  expect([await cluster.members(), await cluster.keys()]).toEqual([members, ['after', 'before']]);
});

test.concurrent.each(['apply', 'sweep'])(
  'a record whose generation was raised under serving members is taken back by the next %s',
  async (next) => {
    const cluster = await backedUp(`armed-${next}`);
    const restoreFrom = { backupId: cluster.backup };
    await DynamoDBDocument.from(new DynamoDB(aws.config)).update({
      TableName: cloud.stack.table,
      Key: clusterKey(`armed-${next}`),
      UpdateExpression: 'SET generation = :two, phase = :failed, restoreFrom = :from, #state.#restore = :restore',
      ExpressionAttributeNames: { '#state': 'state', '#restore': 'restore' },
      ExpressionAttributeValues: {
        ':two': 2,
        ':failed': 'failed',
        ':from': restoreFrom,
        ':restore': { ...restoreFrom, from: 1 },
      },
    });
    const members = await cluster.members();

    await (next === 'apply' ? cluster.apply() : start(cloud, 'POST', '/sweep'));
    await until(async () => (await cluster.get('')).phase === 'ready', 90);
    expect([await cluster.members(), await cluster.keys()]).toEqual([members, ['after', 'before']]);
  },
);
