// A sweep that a user asks for. It is the scheduled one, except that it waits for another to end instead of skipping.

import { randomUUID } from 'node:crypto';
import type { Permission } from '../../aws/permission';
import { describeExecution, executionArn, hasEnded, onExecutions } from '../../aws/sfn';
import { countsAsInvalid } from '../../inspect/record/health';
import type { StackSettings } from '../../stack-settings';
import { stackSettings } from '../../stack-settings';
import { getClusters, listEntries } from '../../store/table/clusters';
import { startNamed, starts } from '../lifecycle/executions';
import type { Owned } from './account';

const PREFIX = 'requested-';

export interface SweepSummary {
  clusters: number;
  /** Resources of clusters that the table does not know. They are never deleted. */
  strays: Owned[];
  /** What could not be checked. */
  problems: string[];
}

export type SweepResult =
  | { status: 'running' }
  | { status: 'failed'; message: string }
  | (SweepSummary & { status: 'succeeded'; invalid: string[] });

export function isRequested(execution: string): boolean {
  return execution.slice(execution.lastIndexOf(':') + 1).startsWith(PREFIX);
}

/** Gives the sweep's id. */
export async function startSweep(): Promise<string> {
  const id = PREFIX + randomUUID();
  await startNamed(stackSettings().stateMachines.sweep, id, {});
  return id;
}

async function invalidClusters(): Promise<string[]> {
  const names: string[] = [];
  let after: string | undefined;
  do {
    const page = await listEntries({ after, limit: 100 });
    const records = await getClusters(
      page.items.map(({ name }) => name),
      (name) => names.push(name),
    );
    names.push(...records.filter(countsAsInvalid).map(({ name }) => name));
    after = page.next;
  } while (after);
  return names.sort();
}

/** Nothing for an id that Step Functions does not know, or not yet. */
export async function readSweep(id: string): Promise<SweepResult | undefined> {
  if (!/^requested-[0-9a-f-]{36}$/.test(id)) return undefined;
  const state = await describeExecution(executionArn(stackSettings().stateMachines.sweep, id));
  if (!state) return undefined;
  if (!hasEnded(state.status)) return { status: 'running' };
  if (state.status !== 'SUCCEEDED')
    return { status: 'failed', message: `The sweep ended as ${state.status}: ${state.cause}` };
  return {
    ...(JSON.parse(state.output ?? '{}') as SweepSummary),
    status: 'succeeded',
    invalid: await invalidClusters(),
  };
}

export function requestedSweepPermissions(stack: StackSettings): Permission[] {
  return [starts(stack, 'sweep'), onExecutions(stack, 'DescribeExecution', 'sweep')];
}
