import { continueElsewhere } from '../../lib/operations/lifecycle/continue';
import { recordFailure } from '../../lib/operations/lifecycle/ending';
import { failOperation } from '../../lib/operations/lifecycle/fail';

jest.mock('../../lib/operations/lifecycle/fail');
jest.mock('../../lib/store/table/operations');

test('an operation that gives up on a deploy says so in its own error', async () => {
  const executions = Array.from({ length: 40 }, () => ({ arn: 'arn', workflow: 'apply' }));
  const operation = { status: 'running', executions, tasks: {} };
  const event = { step: 'Preflight', execution: 'arn', input: { cluster: 'a', operationId: '1' } };
  const thrown = await continueElsewhere(operation, event, 'deployed').catch((error) => error);

  const error = { Error: thrown.name, Cause: JSON.stringify({ errorMessage: thrown.message }) };
  const cause = { code: 'DeployUnfinished', hint: expect.stringContaining('Deploy the stack again') };
  expect(await recordFailure(operation, { ...event, input: { ...event.input, error } })).toMatchObject(cause);
  expect(failOperation).toHaveBeenCalledWith(operation, expect.objectContaining(cause));
});
