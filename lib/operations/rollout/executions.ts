import { executionArn } from '../../aws/sfn';
import { stackSettings } from '../../stack-settings';
import type { RolloutRecord } from '../../store/table/rollouts';
import { startNamed } from '../lifecycle/executions';

export function rolloutExecutionArn({ id, execution }: RolloutRecord): string {
  return executionArn(stackSettings().stateMachines.rollout, `${id}-${execution.number}`);
}

/** Safe to repeat. */
export function startRolloutExecution(rollout: string, execution: number): Promise<void> {
  return startNamed(stackSettings().stateMachines.rollout, `${rollout}-${execution}`, { rollout, execution });
}
