import { LIMITS } from './values/limits';

export interface Problem {
  /** Such as `spec.workers[0].min`. Empty for the file as a whole. */
  path: string;
  message: string;
  line?: number;
  /** Set where several files are read together. */
  file?: string;
}

export type Path = readonly PropertyKey[];

/** A problem whose line has yet to be looked up. */
export interface Finding {
  path: Path;
  message: string;
  /** The other values that it depends on. */
  reads?: Path[];
}

const LONGEST_MESSAGE = 600;

/** Makes a user's text safe for a terminal or a comment: one line, with control characters spelt out. */
export function printable(text: string, longest: number = LONGEST_MESSAGE): string {
  const cut = text.length > longest ? `${text.slice(0, longest)}…` : text;
  return cut.replace(
    /[\p{Cc}\p{Cf}\p{Cs}\u2028\u2029]/gu,
    (character) => `\\u${(character.codePointAt(0) ?? 0).toString(16).padStart(4, '0')}`,
  );
}

export function formatPath(path: Path): string {
  const parts = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${printable(String(key), 130)}`));
  return parts.join('').replace(/^\./, '');
}

export function formatProblem({ file, line, path, message }: Problem): string {
  return [file, line && `line ${line}`, path, message].filter(Boolean).join(': ');
}

/** Bad input, with every problem that was found in it. */
export class SpecError extends Error {
  override readonly name: string = 'SpecError';
  readonly problems: Problem[];

  constructor(problems: Problem[]) {
    const listed = problems.slice(0, LIMITS.problems).map((each) => ({ ...each, message: printable(each.message) }));
    const unlisted = problems.length - listed.length;
    if (unlisted > 0) listed.push({ path: '', message: `and ${unlisted} more problems` });
    super(listed.map(formatProblem).join('\n'));
    this.problems = listed;
  }
}

/** For a problem with the file as a whole. */
export function fileError(message: string, line?: number): SpecError {
  return new SpecError([{ path: '', message, ...(line ? { line } : {}) }]);
}
