import { newRun } from '../../lib/engine/run';
import { advance } from '../../lib/engine/runner';
import { placesIn } from '../../lib/engine/workflow';
import { deleteWorkflow } from '../../statemachines/delete';
import { recordOf, testStack } from '../support/resources';

test('a task that failed in another stage of the first release fails the stage that has it now', async () => {
  const error = { code: 'AccessDenied', message: 'AWS refused DeleteNatGateway.', hint: '' };
  const ended = { stage: 'Delete network', after: [], startedAt: 0, endedAt: 1, looks: 1 };
  const tasks = { 'remove/route': ended, 'remove/nat-gateway': { ...ended, error } };
  const operation = { options: {}, tasks, notes: [], clock: { seconds: 2 } };
  const run = newRun(recordOf({}, { resolved: {} }), operation, {}, testStack, { work: {} });
  const place = placesIn(deleteWorkflow).find(({ stage }) => stage.name === 'Delete egress');
  expect(await advance(place, run)).toEqual({ status: 'failed', cause: error });
});
