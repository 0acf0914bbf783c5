// What the stack has used, from the call log, the functions' logs and the executions' histories.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type HistoryEvent, paginateGetExecutionHistory } from '@aws-sdk/client-sfn';
import { type LoggedCall, readCallLog } from '../../local-cloud/endpoint/call-log';
import { type InvocationReport, REPORT_PREFIX } from '../../local-cloud/lambda/runtime';
import type { BenchCloud } from './cloud';
import { sum } from './part';

/** List prices in us-east-1: Step Functions Standard, and Lambda on Arm. */
const USD = { transition: 0.025 / 1000, gigabyteSecond: 0.0000133334, invocation: 0.2 / 1e6 };

export interface Usage {
  calls: LoggedCall[];
  invocations: InvocationReport[];
}

function reportsIn(file: string): InvocationReport[] {
  return readFileSync(file, 'utf8')
    .split('\n')
    .slice(0, -1)
    .filter((line) => line.startsWith(REPORT_PREFIX))
    .map((line) => JSON.parse(line.slice(REPORT_PREFIX.length)));
}

/** Gives a way to read what the stack's functions use from now on. Machines' own calls are not among it. */
export function meter({ callLog, logs, stack }: BenchCloud): () => Usage {
  const isFunction = (name: string): boolean => name.startsWith(`${stack.name}-`);
  const earlierCalls = readCallLog(callLog).length;
  const since = Date.now();
  return () => ({
    calls: readCallLog(callLog)
      .slice(earlierCalls)
      .filter(({ caller }) => isFunction(caller)),
    invocations: readdirSync(logs)
      .filter(isFunction)
      .flatMap((file) => reportsIn(join(logs, file)))
      .filter(({ startedAt }) => startedAt >= since),
  });
}

export interface History {
  /** As AWS bills them: each state entered, each retry, and each execution's start and end. */
  transitions: number;
  retries: number;
  events: number;
  /** The largest input or output of a state. */
  payloadBytes: number;
}

export async function historyOf({ sfn }: BenchCloud, executions: { arn: string }[]): Promise<History> {
  const events: HistoryEvent[] = [];
  for (const { arn } of executions) {
    const pages = paginateGetExecutionHistory({ client: sfn }, { executionArn: arn });
    for await (const page of pages) events.push(...(page.events ?? []));
  }
  const count = (pattern: RegExp): number => events.filter(({ type = '' }) => pattern.test(type)).length;
  const retries = count(/^(LambdaFunction|Task)Scheduled$/) - count(/^TaskStateEntered$/);
  const payloads = events.map(
    (event) => event.stateEnteredEventDetails?.input ?? event.stateExitedEventDetails?.output,
  );
  return {
    transitions: count(/StateEntered$/) + retries + 2 * executions.length,
    retries,
    events: events.length,
    payloadBytes: payloads.reduce((most, payload = '') => Math.max(most, Buffer.byteLength(payload)), 0),
  };
}

/** Transitions and Lambda only. A function's time is what it took here, against the emulator. */
export function dollars({ transitions }: History, { invocations }: Usage): number {
  const gigabyteSeconds = sum(invocations.map((each) => (each.milliseconds / 1000) * (each.memorySizeMb / 1024)));
  return transitions * USD.transition + gigabyteSeconds * USD.gigabyteSecond + invocations.length * USD.invocation;
}

/** The most that any process of each function has held, in megabytes. */
export function peakMemory({ invocations }: Usage): Record<string, number> {
  const peaks: Record<string, number> = {};
  for (const { name, maxMemoryUsedMb } of invocations) peaks[name] = Math.max(peaks[name] ?? 0, maxMemoryUsedMb);
  return peaks;
}

export function callsByAction({ calls }: Usage): Record<string, number> {
  const counts = new Map<string, number>();
  for (const { service, action } of calls)
    counts.set(`${service}:${action}`, (counts.get(`${service}:${action}`) ?? 0) + 1);
  return Object.fromEntries([...counts].sort(([, a], [, b]) => b - a));
}
