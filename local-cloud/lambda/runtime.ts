// What runs inside one function's process: the part of Lambda's Node.js runtime that calls an async handler.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Loaded, loadBundle } from './load';
import { fetchLocally } from './sites';

export interface Invocation {
  event: unknown;
  requestId: string;
  arn: string;
  /** In epoch milliseconds. */
  deadline: number;
}

export interface FunctionError {
  errorType: string;
  errorMessage: string;
  trace?: string[];
}

export type Outcome = { kind: 'returned'; payload: unknown } | { kind: 'failed'; payload: FunctionError };

/** Like Lambda's own REPORT line, one follows each invocation in the function's log. */
export interface InvocationReport {
  name: string;
  /** In epoch milliseconds. */
  startedAt: number;
  milliseconds: number;
  memorySizeMb: number;
  maxMemoryUsedMb: number;
}

export const REPORT_PREFIX = 'REPORT ';

type Handler = (event: unknown, context: object) => unknown;

let bundle: Loaded | undefined;

function loadHandler(): Handler {
  const [file = '', name = ''] = (process.env._HANDLER ?? '').split('.');
  bundle ??= loadBundle(join(process.cwd(), `${file}.js`));
  const handler = bundle.exports[name];
  if (typeof handler === 'function') return handler as Handler;
  throw Object.assign(new Error(`${file}.${name} is undefined or not exported`), { name: 'Runtime.HandlerNotFound' });
}

function contextOf({ requestId, arn, deadline }: Invocation): object {
  return {
    awsRequestId: requestId,
    functionName: process.env.AWS_LAMBDA_FUNCTION_NAME,
    functionVersion: process.env.AWS_LAMBDA_FUNCTION_VERSION,
    invokedFunctionArn: arn,
    memoryLimitInMB: process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
    getRemainingTimeInMillis: (): number => deadline - Date.now(),
  };
}

async function outcomeOf(invocation: Invocation): Promise<Outcome> {
  try {
    const result = await loadHandler()(invocation.event, contextOf(invocation));
    return { kind: 'returned', payload: JSON.parse(JSON.stringify(result) ?? 'null') };
  } catch (thrown) {
    console.error('Invoke Error', thrown);
    const { name = typeof thrown, message = String(thrown), stack } = Object(thrown) as Partial<Error>;
    return { kind: 'failed', payload: { errorType: name, errorMessage: message, trace: stack?.split('\n') } };
  }
}

/** On Linux, `maxRSS` starts from the size of the parent process. */
function peakKilobytes(): number {
  const status = existsSync('/proc/self/status') ? readFileSync('/proc/self/status', 'utf8') : '';
  return Number(/^VmHWM:\s*(\d+)/m.exec(status)?.[1] ?? process.resourceUsage().maxRSS);
}

async function reported(invocation: Invocation): Promise<Outcome> {
  const startedAt = Date.now();
  const outcome = await outcomeOf(invocation);
  const report: InvocationReport = {
    name: process.env.AWS_LAMBDA_FUNCTION_NAME ?? '',
    startedAt,
    milliseconds: Date.now() - startedAt,
    memorySizeMb: Number(process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE),
    maxMemoryUsedMb: Math.ceil(peakKilobytes() / 1024),
  };
  console.log(REPORT_PREFIX + JSON.stringify(report));
  return outcome;
}

export function serveInvocations(): void {
  fetchLocally();
  process.on('message', async (invocation: Invocation) => {
    const outcome = await reported(invocation);
    bundle?.shareCompiled?.();
    process.send?.(outcome);
  });
  process.on('disconnect', () => process.exit());
  try {
    loadHandler();
  } catch {
    // The first invocation meets the same error, and reports it.
  }
}
