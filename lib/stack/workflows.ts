import { ArnFormat, Duration, Stack } from 'aws-cdk-lib';
import { Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction, SfnStateMachine } from 'aws-cdk-lib/aws-events-targets';
import { DefinitionBody, StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { DEFINITIONS } from '../../statemachines';
import { WORKFLOWS } from '../operations/lifecycle/executions';
import { eventPatterns } from '../protocol/events';
import type { StackSettings } from '../stack-settings';
import { capitalized, type Functions } from './functions';
import { acknowledge } from './nag';

// Every stage has its own deadline. These only end an execution that has gone astray.
const TIMEOUTS: Record<WorkflowName, Duration> = {
  apply: Duration.hours(24),
  delete: Duration.hours(24),
  restore: Duration.hours(24),
  stop: Duration.hours(24),
  retire: Duration.hours(3),
  rollout: Duration.hours(48),
  sweep: Duration.minutes(15),
};

type WorkflowName = keyof typeof DEFINITIONS;
export type StateMachines = Record<WorkflowName, StateMachine>;

function eachWorkflow<Value>(value: (workflow: WorkflowName) => Value): Record<WorkflowName, Value> {
  const names = Object.keys(DEFINITIONS) as WorkflowName[];
  return Object.fromEntries(names.map((name) => [name, value(name)])) as Record<WorkflowName, Value>;
}

const machineName = (name: string, workflow: WorkflowName): string => `${name}-${workflow}`;

/** Derived from names, not from the resources: a function must know the state machine that calls it. */
export function stateMachineArns(scope: Construct, name: string): StackSettings['stateMachines'] {
  return eachWorkflow((workflow) =>
    Stack.of(scope).formatArn({
      service: 'states',
      resource: 'stateMachine',
      resourceName: machineName(name, workflow),
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    }),
  );
}

export function createStateMachines(scope: Construct, name: string, functions: Functions): StateMachines {
  return eachWorkflow((workflow) => {
    const group = new Construct(scope, `${capitalized(workflow)}Workflow`);
    const machine = new StateMachine(group, 'Machine', {
      stateMachineName: machineName(name, workflow),
      definitionBody: DefinitionBody.fromChainable(
        DEFINITIONS[workflow](new Construct(group, 'States'), functions[workflow]),
      ),
      timeout: TIMEOUTS[workflow],
    });
    acknowledge(machine, {
      SF1: 'A Standard execution keeps its whole history, and the table records every step.',
      SF2: "The table's steps, with their times, already show where an operation waits.",
      IAM5: 'It may invoke any version of its one function.',
    });
    return machine;
  });
}

export function createRules(
  scope: Construct,
  functions: Functions,
  machines: StateMachines,
  sweepInterval: Duration,
): void {
  new Rule(scope, 'SweepSchedule', {
    schedule: Schedule.rate(sweepInterval),
    // A sweep that could not start is not made up for: the next one is near.
    targets: [new SfnStateMachine(machines.sweep, { maxEventAge: sweepInterval })],
  });
  const operations = WORKFLOWS.map((workflow) => machines[workflow].stateMachineArn);
  for (const [id, eventPattern] of Object.entries(eventPatterns(operations))) {
    new Rule(scope, id, { eventPattern, targets: [new LambdaFunction(functions.events)] });
  }
}
