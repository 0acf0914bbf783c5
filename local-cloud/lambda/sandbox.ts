import { type ChildProcess, fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, openSync } from 'node:fs';
import { built } from '../../lib/package-root';
import type { Invocation, Outcome } from './runtime';

/** A deployed function, unpacked. */
export interface Installed {
  name: string;
  arn: string;
  folder: string;
  timeoutSeconds: number;
  environment: Record<string, string>;
  logFile: string;
}

/** Many of these processes share few cores, so rarer collections on one thread cost less processor time. */
const THRIFTY_V8 = ['--single-threaded-gc', '--min-semi-space-size=8'];

function failed(errorType: string, errorMessage: string): Outcome {
  return { kind: 'failed', payload: { errorType, errorMessage } };
}

/** One warm process of one function. It runs one invocation at a time. */
export class Sandbox {
  /** Its AWS calls carry this as their session token. */
  readonly id = randomUUID();
  readonly ended: Promise<void>;
  alive = true;
  used = false;
  private readonly child: ChildProcess;
  private settle?: (outcome: Outcome) => void;

  constructor(private readonly installed: Installed) {
    const log = openSync(installed.logFile, 'a');
    this.child = fork(built('bin/local-lambda.js'), {
      cwd: installed.folder,
      env: { ...installed.environment, AWS_SESSION_TOKEN: this.id },
      execArgv: THRIFTY_V8,
      stdio: ['ignore', log, log, 'ipc'],
    });
    closeSync(log);
    this.child.on('message', (outcome: Outcome) => this.settle?.(outcome));
    this.ended = new Promise((resolve) => {
      const end = (cause: unknown): void => {
        this.alive = false;
        this.settle?.(failed('Runtime.ExitError', `Runtime exited with error: ${cause}`));
        resolve();
      };
      this.child.on('error', end).on('exit', (status, signal) => end(signal ?? `exit status ${status}`));
    });
  }

  /** The time-out is in real seconds, since the function's work is not modelled. */
  invoke(event: unknown): Promise<Outcome> {
    const { arn, timeoutSeconds } = this.installed;
    this.used = true;
    return new Promise((resolve) => {
      const timer = setTimeout(() => {
        resolve(failed('Sandbox.Timedout', `Task timed out after ${timeoutSeconds.toFixed(2)} seconds`));
        void this.kill();
      }, timeoutSeconds * 1000);
      this.settle = (outcome) => {
        clearTimeout(timer);
        resolve(outcome);
      };
      const deadline = Date.now() + timeoutSeconds * 1000;
      this.child.send({ event, arn, deadline, requestId: randomUUID() } satisfies Invocation);
    });
  }

  kill(): Promise<void> {
    this.alive = false;
    this.child.kill('SIGKILL');
    return this.ended;
  }
}
