import { spawn } from 'node:child_process';
import { basename } from 'node:path';

const DEFAULT_TIMEOUT_SECONDS = 120;
const QUOTED_CHARACTERS = 2_000;

export interface RunOptions {
  input?: string | Uint8Array;
  timeoutSeconds?: number;
  env?: Record<string, string>;
}

/** Gives the program's standard output, or throws a `ProgramError`. */
export type Runner = (args: string[], options?: RunOptions) => Promise<string>;

export class ProgramError extends Error {
  override readonly name: string = 'ProgramError';

  constructor(
    summary: string,
    /** Null if a signal ended it, as at a time-out. */
    readonly exitCode: number | null,
    readonly stdout: string,
    readonly stderr: string,
  ) {
    super(`${summary}: ${(stderr.trim() || stdout.trim()).slice(-QUOTED_CHARACTERS)}`);
  }
}

/** Runs a program with no shell between, so that arguments stay text. */
export function runProgram(path: string, args: string[], options: RunOptions = {}): Promise<string> {
  const seconds = options.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS;
  // Flags are left out of messages: they are long, and may hold a secret.
  const firstFlag = args.findIndex((arg) => arg.startsWith('-'));
  const title = [basename(path), ...args.slice(0, firstFlag < 0 ? 4 : Math.min(firstFlag, 4))].join(' ');

  return new Promise((resolve, reject) => {
    const child = spawn(path, args, { env: { ...process.env, ...options.env } });
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    const settle = (exitCode: number | null, ending: string): void => {
      clearTimeout(timer);
      const output = Buffer.concat(stdout).toString();
      if (exitCode === 0) resolve(output);
      else reject(new ProgramError(`${title} ${ending}`, exitCode, output, Buffer.concat(stderr).toString()));
    };
    const timer = setTimeout(() => {
      child.kill('SIGKILL');
      settle(null, `did not end within ${seconds} s`);
    }, seconds * 1000);

    child.stdout.on('data', (chunk: Buffer) => stdout.push(chunk));
    child.stderr.on('data', (chunk: Buffer) => stderr.push(chunk));
    // A program that ends without reading its input is judged by its exit code.
    child.stdin.on('error', () => {});
    child.stdin.end(options.input);
    child.on('error', (error) => {
      clearTimeout(timer);
      reject(error);
    });
    child.on('close', (code, signal) => settle(code, signal ? `was ended by ${signal}` : `exited with ${code}`));
  });
}
