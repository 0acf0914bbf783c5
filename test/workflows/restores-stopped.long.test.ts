// Lambda does not end a function when its execution is stopped. The test holds a call, so it has a cloud to itself.
import { HELD_PATH } from '../../local-cloud/endpoint-server';
import { cloud, inject, LONG, recordNow, sfn } from '../support/failures';
import { backedUp } from '../support/restores';
import { start, until } from '../support/workflows';

jest.setTimeout(LONG);

test('a restore that is stopped in the console does not then pass its point of no return, though the event is lost', async () => {
  const cluster = await backedUp('late');
  await cloud.dropEvents([{ source: ['aws.states'] }]);
  const containing = `backups/${cluster.id}/${cluster.backup}`;
  const release = await inject({
    service: 's3',
    action: 'CopyObject',
    state: 'Stop members',
    containing,
    when: 'hold',
  });
  const { executions } = await cluster.restore();
  await until(async () => (await fetch(cloud.awsEndpoint + HELD_PATH)).json());
  expect(await cluster.write('down')).toBe(false);

  await sfn.stopExecution({ executionArn: executions[0].arn });
  await release();
  await until(async () => !(await recordNow('late')).busyStages.M.Stopmembers);
  expect((await recordNow('late')).generation).toEqual({ N: '1' });

  await cloud.dropEvents();
  await until(async () => {
    await start(cloud, 'POST', '/sweep');
    return (await cluster.get('')).phase === 'ready';
  });
  expect(await cluster.keys()).toEqual(['after', 'before']);
});
