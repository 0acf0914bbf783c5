// Data and safeguards when two things go wrong together, on modelled machines. Each test has a cluster of its own.
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { DynamoDBDocument } from '@aws-sdk/lib-dynamodb';
import { controlPlanePrefix, keys } from '../../lib/protocol/layout';
import { clusterKey } from '../../lib/store/table/schema';
import { readData } from '../../local-cloud/machines/modelled/data';
import { aws, cloud, inject, LONG, put, small } from '../support/failures';
import { keeping } from '../support/keeping';
import { backedUp } from '../support/restores';
import { clusterNow, ended, http, start, succeed, until } from '../support/workflows';

jest.setTimeout(LONG);

const REFUSED = { controlPlane: { instanceType: 't3.nano' } };

const editRecord = (name: string, UpdateExpression: string, values?, names?) =>
  DynamoDBDocument.from(new DynamoDB(aws.config)).update({
    TableName: cloud.stack.table,
    Key: clusterKey(name),
    UpdateExpression,
    ExpressionAttributeValues: values,
    ExpressionAttributeNames: names,
  });

/** A cluster as the first release left it when a restore was cancelled: the old member serves on. */
async function armed(name: string) {
  const cluster = await backedUp(name);
  await inject({ kind: 'older-agent', instanceId: (await cluster.members())[0] });
  const restoreFrom = { backupId: cluster.backup };
  await editRecord(
    name,
    'SET generation = :two, phase = :failed, restoreFrom = :from, #state.#restore = :restore',
    { ':two': 2, ':failed': 'failed', ':from': restoreFrom, ':restore': { ...restoreFrom, from: 1 } },
    { '#state': 'state', '#restore': 'restore' },
  );
  const object = { Bucket: cloud.stack.bucket, Key: keys.settings(cluster.id) };
  const settings = JSON.parse(await (await aws.s3.getObject(object)).Body.transformToString());
  await aws.s3.putObject({ ...object, Body: JSON.stringify({ ...settings, generation: 2, restoreFrom }) });
  return cluster;
}

test.concurrent('a restore that is taken back stays so when the apply is then refused and the member is lost', async () => {
  const cluster = await armed('disarmed');
  expect((await ended(cloud, await put('disarmed', REFUSED))).error.code).toBe('PreflightFailed');

  const [member] = await cluster.members();
  await aws.ec2.terminateInstances({ InstanceIds: [member] });
  await until(async () => (await cluster.members()).some((id) => id !== member));
  expect(await cluster.keys()).toEqual(['after', 'before']);
});

test.concurrent("an old member's status that is missing for a moment does not let an apply finish the restore", async () => {
  const cluster = await armed('unheard');
  const status = { service: 's3', action: 'GetObject', containing: keys.status(cluster.id, 'control-plane-1') };
  await inject({ ...status, caller: 'Slipway-apply', when: 'empty', times: 1 });
  await cluster.apply();
  expect(await cluster.keys()).toEqual(['after', 'before']);
});

test.concurrent('a create that preflight refused still starts from its backup after retention has removed that', async () => {
  const { backup } = await backedUp('donor');
  const first = await start(cloud, 'POST', `/clusters?fromBackup=${backup}`, small('heir', REFUSED));
  expect((await ended(cloud, first)).error.code).toBe('PreflightFailed');
  const Bucket = cloud.stack.bucket;
  for (const file of ['manifest.json', 'snapshot.db.gz', 'pki.json'] as const) {
    await aws.s3.deleteObject({ Bucket, Key: keys.backup(backup, file) });
  }

  await succeed(cloud, 'PUT', '/clusters/heir', small('heir'));
  expect(Object.keys(await readData(aws.ssm, first.clusterId))).toEqual(['before']);
  const Prefix = `${controlPlanePrefix(first.clusterId)}held-backup/`;
  expect((await aws.s3.listObjectsV2({ Bucket, Prefix })).KeyCount).toBe(0);
});

test.concurrent('protection counts from its request, against a delete that comes before it is stored', async () => {
  await succeed(cloud, 'PUT', '/clusters/racing', small('racing'));
  const busy = { operationId: 'earlier', execution: 1, until: new Date(Date.now() + 600_000).toISOString() };
  await until(() => editRecord('racing', 'SET busyStages.Validate = :busy', { ':busy': busy }));
  const update = await put('racing', { lifecycle: { deletionProtection: true } });

  const reply = await http(cloud, 'DELETE', '/clusters/racing');
  await editRecord('racing', 'REMOVE busyStages.Validate');
  expect(reply).toMatchObject({ status: 409, body: { code: 'DeletionProtected' } });
  expect((await ended(cloud, update)).status).toBe('succeeded');
});

test.concurrent("a failed cluster's protection can be lifted while AWS denies preflight's reads", async () => {
  const spec = small('denied', { lifecycle: { deletionProtection: true } });
  const { clusterId } = await succeed(cloud, 'PUT', '/clusters/denied', spec);
  await editRecord('denied', 'SET phase = :failed', { ':failed': 'failed' });
  await inject({ service: 'autoscaling', containing: clusterId, caller: 'Slipway-apply', error: 'AccessDenied' });

  await ended(cloud, await put('denied'));
  expect((await clusterNow(cloud, 'denied')).spec.lifecycle.deletionProtection).toBe(false);
});

test.concurrent("a copy with a claim's tags outlives a delete, though it was made while the cluster served", async () => {
  const kept = keeping({ ...cloud, aws } as never);
  const { clusterId } = await succeed(cloud, 'PUT', '/clusters/copied', small('copied'));
  const volume = await kept.claim(clusterId);
  const copy = await kept.lookalike(volume, await kept.snapshotOf(volume));

  const { notes } = await kept.remove('copied');
  expect(await kept.existing(volume, copy)).toEqual([copy]);
  expect(notes.join()).toContain(copy);
});
