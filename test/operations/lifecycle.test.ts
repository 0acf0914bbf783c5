import { closedSteps } from '../../lib/operations/lifecycle/close';
import { continueElsewhere } from '../../lib/operations/lifecycle/continue';

describe('an execution whose definition is older than its function', () => {
  const event = { step: 'Preflight', execution: 'arn', definition: 'old', input: {} };
  const continued = (executions: number) => ({ executions: Array(executions).fill({ arn: 'arn', workflow: 'apply' }) });

  test('waits for the deploy to reach the state machine', async () => {
    expect(await continueElsewhere(continued(2), event, 'new')).toMatchObject({ status: 'waiting', round: 1 });
  });

  test('fails its operation if the deploy never does', async () => {
    await expect(continueElsewhere(continued(40), event, 'new')).rejects.toMatchObject({ name: 'DeployUnfinished' });
  });
});

test.each([
  ['a task has failed', { record: { stage: 'DNS', error: {} } }, ['failed', 'cancelled']],
  ['an invocation has died for good', {}, ['cancelled', 'cancelled']],
])('when %s, no step that was only cut short is called failed', (_, tasks, statuses) => {
  const steps = ['DNS', 'Egress'].map((name) => ({ name, status: 'running' }));
  expect(closedSteps({ steps, tasks }, 'failed').map(({ status }) => status)).toEqual(statuses);
});
