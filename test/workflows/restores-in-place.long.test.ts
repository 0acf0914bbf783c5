// Which members a restore keeps, on modelled machines. Each test has a cluster of its own.
import { aws, cloud, inject, LONG } from '../support/failures';
import { backedUp } from '../support/restores';
import { ended, until } from '../support/workflows';

jest.setTimeout(LONG);

const THREE = { controlPlane: { count: 3 } };

async function restored(cluster) {
  const { status, error, notes } = await ended(cloud, await cluster.restore());
  expect([status, error]).toEqual(['succeeded', undefined]);
  expect(await cluster.keys()).toEqual(['before']);
  return notes;
}

test.concurrent('members that run are restored on their own machines, time after time', async () => {
  const cluster = await backedUp('kept', THREE);
  const members = await cluster.members();
  await restored(cluster);
  expect(await cluster.write('between')).toBe(true);
  await restored(cluster);
  expect(await cluster.members()).toEqual(members);
});

test.concurrent.each([
  ["has the first release's agent", 'older', 'older-agent'],
  ['takes no command', 'deaf', 'ssm-agent-dead'],
])('only the member that %s is replaced, and the notes say so', async (_, name, kind) => {
  const cluster = await backedUp(name, THREE);
  const [odd, ...others] = await cluster.members();
  await inject({ kind, instanceId: odd });
  expect(await restored(cluster)).toContainEqual(expect.stringMatching(`${odd} .* did not show that it has stopped`));
  const members = await cluster.members();
  expect(members).toEqual(expect.arrayContaining(others));
  expect(members).not.toContain(odd);
});

test.concurrent('a member that is lost after it has stopped is replaced', async () => {
  const cluster = await backedUp('lost', THREE);
  const [lost, ...others] = await cluster.members();
  const copy = `backups/${cluster.id}/${cluster.backup}`;
  const { operation, release } = await cluster.restoreUntil('s3', 'CopyObject', copy);
  await aws.ec2.terminateInstances({ InstanceIds: [lost] });
  await release();
  expect((await ended(cloud, operation)).status).toBe('succeeded');
  expect(await cluster.keys()).toEqual(['before']);
  expect(await cluster.members()).toEqual(expect.arrayContaining(others));
});

test.concurrent('cancelled past its point of no return, it is not taken back, though the old machines run', async () => {
  const cluster = await backedUp('final', THREE);
  const members = await cluster.members();
  const { release } = await cluster.restoreUntil('autoscaling', 'ResumeProcesses', cluster.id);
  await cluster.cancel();
  await release();
  expect(await cluster.keys()).toEqual(['before']);
  await until(() => cluster.write('since'));

  await cluster.apply();
  expect([await cluster.members(), await cluster.keys()]).toEqual([members, ['before', 'since']]);
});

test.concurrent('cancelled before the members have heard, and then again, it never lets the old data serve', async () => {
  const cluster = await backedUp('twice');
  const first = await cluster.restoreUntil('s3', 'DeleteObjects', cluster.id);
  await cluster.cancel();
  await first.release();
  expect(await cluster.write('doomed')).toBe(false);

  const second = await cluster.restoreUntil('s3', 'CopyObject', `backups/${cluster.id}/${cluster.backup}`);
  await cluster.cancel();
  await second.release();
  expect(await cluster.keys()).toEqual(['before']);
  await until(async () => (await cluster.get('')).phase === 'ready', 120);
});
