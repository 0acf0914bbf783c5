import { CommanderError } from 'commander';
import { ApiError } from '../client/errors';
import type { ErrorCode } from '../error-codes';
import { Failure, foreignCode, messageOf } from '../failure';
import { type Place, withCommands } from '../hints';
import type { Output } from './output';
import { oneLine } from './text';

export const EXIT = { done: 0, failed: 1, refused: 2, changes: 3, interrupted: 130 } as const;

/** Failures of `deploy` and the local cloud that are refusals. */
const REFUSALS = new Set<ErrorCode>([
  'ClustersExist',
  'InvalidFaults',
  'InvalidOption',
  'InvalidSetting',
  'LocalCloudDown',
  'LocalCloudRunning',
  'NoCredentials',
  'NoRegion',
  'NotBootstrapped',
  'NotConfirmed',
  'StackBusy',
  'StackNameTaken',
  'StackNotFound',
]);

export interface FieldProblem {
  path: string;
  message: string;
  line?: number;
  file?: string;
}

/** The user's input or request cannot be used. Nothing was started. */
export class BadInput extends Failure {
  constructor(
    code: ErrorCode,
    message: string,
    hint = '',
    readonly errors: FieldProblem[] = [],
  ) {
    super(code, message, hint);
  }
}

export function problemLine({ file, line, path, message }: FieldProblem): string {
  const place = file ? [file, line].filter(Boolean).join(':') : line && `line ${line}`;
  return `  ${oneLine([place, path, message].filter(Boolean).join(': '))}`;
}

/** Tells the user, and gives the exit status. */
export function report(error: unknown, output: Output, place: Place = {}): number {
  if (error instanceof CommanderError) {
    if (error.exitCode === 0) return EXIT.done;
    // Commander has already written to standard error.
    const message = error.code === 'commander.help' ? 'Name a command.' : error.message.replace(/^error: /, '');
    output.result({ error: { code: 'Usage' satisfies ErrorCode, message, hint: 'See `slipway --help`.' } });
    return EXIT.refused;
  }
  const known = error instanceof Failure || error instanceof ApiError;
  const code: ErrorCode = known ? foreignCode(error.code) : 'Unexpected';
  const hint = known ? error.hint && withCommands(error.hint, place) : 'Set SLIPWAY_DEBUG=1 to see where it happened.';
  const errors = error instanceof BadInput || error instanceof ApiError ? error.errors : [];
  output.say([`Error: ${messageOf(error)}`, ...errors.map(problemLine), ...(hint ? [hint] : [])].join('\n'));
  if (process.env.SLIPWAY_DEBUG && error instanceof Error) output.say(error.stack ?? '');
  output.result({ error: { code, message: messageOf(error), hint }, ...(errors.length > 0 && { errors }) });
  const refused = error instanceof ApiError ? !error.transient : error instanceof BadInput || REFUSALS.has(code);
  return refused ? EXIT.refused : EXIT.failed;
}
