import { type ExecFileOptions, execFile } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { basename, delimiter, join } from 'node:path';

const LINES_KEPT = 20;

export function findProgram(name: string, path = process.env.PATH ?? ''): string | undefined {
  const folders = path.split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, name)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function lastLines(text: string): string {
  return text.trim().split('\n').slice(-LINES_KEPT).join('\n');
}

/** Gives the program's standard output, or fails with the end of what it printed. */
export function runProgram(program: string, args: string[], options: ExecFileOptions = {}): Promise<string> {
  return new Promise((resolve, reject) => {
    const settings = { env: process.env, maxBuffer: 2 ** 26, ...options, encoding: 'utf8' as const };
    execFile(program, args, settings, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      const printed = lastLines(`${stdout}\n${stderr}`) || error.message;
      reject(new Error(`${basename(program)} failed:\n${printed}`, { cause: error }));
    });
  });
}
