// Restores that are cancelled, or that meet trouble, on modelled machines. Each test has a cluster of its own.
import { aws, cloud, inject, LONG, small } from '../support/failures';
import { backedUp } from '../support/restores';
import { ended, http, until } from '../support/workflows';

jest.setTimeout(LONG);

// Such members do not stop by themselves when the generation is raised, so the workflow alone must keep the writes.
beforeAll(() => inject({ kind: 'older-agent' }));

test.concurrent('a restore that is cancelled while the old API serves is undone, and no later change drops a write', async () => {
  const cluster = await backedUp('early');
  const [member] = await cluster.members();
  const { release } = await cluster.restoreUntil('autoscaling', 'TerminateInstanceInAutoScalingGroup', member);
  await cluster.cancel();
  expect(await cluster.write('cancelled')).toBe(true);
  await release();

  await cluster.apply({ workers: [{ name: 'early', min: 1, max: 2 }] });
  expect(await cluster.keys()).toEqual(['after', 'before', 'cancelled']);
  await aws.ec2.terminateInstances({ InstanceIds: await cluster.members() });
  await until(async () => (await cluster.members()).some((id) => id !== member));
  expect(await cluster.keys()).toEqual(['after', 'before', 'cancelled']);
});

test.concurrent('past its point of no return a cancelled restore takes no write, shows as pending, and apply finishes it', async () => {
  const cluster = await backedUp('late');
  const { release } = await cluster.restoreUntil('s3', 'DeleteObjects', cluster.id);
  await cluster.cancel();
  await release();
  expect(await cluster.write('cancelled')).toBe(false);

  const pending = expect.objectContaining({ kind: 'Pending', message: expect.stringContaining(cluster.backup) });
  expect((await cluster.get('')).pending).toEqual([pending]);
  expect((await cluster.get('/validation')).failures).toContainEqual(pending);
  expect((await cloud.cli('get', 'late')).stdout).toMatch(/Pending +the restore of .* past its point of no return/);
  const plan = await http(cloud, 'POST', '/clusters/late/plan', small('late'));
  expect(JSON.stringify(plan.body.pending)).toContain(cluster.backup);

  await cluster.apply();
  expect(await cluster.keys()).toEqual(['before']);
  expect(await cluster.get('')).toMatchObject({ phase: 'ready', pending: [] });
});

test.concurrent('a backup that retention removes in the middle of its restore is restored all the same', async () => {
  const cluster = await backedUp('expiring', { backup: { every: '2s', keep: '20s' } });
  const [member] = await cluster.members();
  const { operation, release } = await cluster.restoreUntil('ssm', 'SendCommand', member);
  await until(async () => !(await cluster.get('/backups')).items.some(({ id }) => id === cluster.backup), 60);
  await release();

  const { status, error } = await ended(cloud, operation);
  expect([status, error]).toEqual(['succeeded', undefined]);
  expect(await cluster.keys()).toEqual(['before']);
  const Prefix = `clusters/${cluster.id}/control-plane/held-backup/`;
  expect((await aws.s3.listObjectsV2({ Bucket: cloud.stack.bucket, Prefix })).KeyCount).toBe(0);
});

test.concurrent('with backups off, a restore says before it asks that there will be no safety snapshot', async () => {
  const cluster = await backedUp('unsaved');
  await cluster.apply({ backup: { enabled: false } });
  const asked = await cloud.cli('restore', 'unsaved', '--backup', cluster.backup);
  expect(asked).toMatchObject({ status: 2, stderr: expect.stringMatching(/no safety snapshot.*\n.*This discards/) });

  const { status, notes } = await ended(cloud, await cluster.restore());
  expect([status, notes]).toEqual([
    'succeeded',
    expect.arrayContaining([expect.stringContaining('No safety snapshot')]),
  ]);
  expect(await cluster.keys()).toEqual(['before']);
});
