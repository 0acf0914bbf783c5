// An execution's history, as an operator reads it in the console.
import type { SFN } from '@aws-sdk/client-sfn';
import { until } from './workflows';

/** Waits for the execution's end. Each invocation comes with the name of its state, in the order in which they ended. */
export async function historyOf(sfn: SFN, executionArn: string) {
  const { status, error, cause } = await until(async () => {
    const execution = await sfn.describeExecution({ executionArn });
    return execution.status !== 'RUNNING' && execution;
  });
  const events = [];
  let nextToken;
  do {
    const page = await sfn.getExecutionHistory({ executionArn, nextToken });
    events.push(...page.events);
    nextToken = page.nextToken;
  } while (nextToken);

  const byId = new Map(events.map((event) => [event.id, event]));
  const stateOf = (event) => event.stateEnteredEventDetails?.name ?? stateOf(byId.get(event.previousEventId));
  const failures = events
    .filter(({ type }) => type === 'LambdaFunctionFailed')
    .map((event) => ({ state: stateOf(event), ...event.lambdaFunctionFailedEventDetails }));
  const outputs = events
    .filter(({ type }) => type === 'LambdaFunctionSucceeded')
    .map((event) => ({ state: stateOf(event), ...JSON.parse(event.lambdaFunctionSucceededEventDetails.output) }));
  return { status, error, cause, failures, outputs };
}
