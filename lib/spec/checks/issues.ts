// Puts the schema library's issues into a user's words.
import { closest, distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { type Finding, formatPath, type Path, printable } from '../problems';
import { clusterSchema } from '../schema';
import { LIMITS } from '../values/limits';
import { isMapping } from '../values/mapping';

type Issue = z.core.$ZodIssue;

const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  record: 'a map',
};

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce<unknown>(
    (value, key) => (isMapping(value) || Array.isArray(value) ? Reflect.get(value, key) : undefined),
    root,
  );
}

function shown(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (isMapping(value)) return 'a map';
  if (typeof value !== 'string') return value === null ? 'empty' : String(value);
  // A URL may carry a password or a token, also without its scheme.
  return /:\/\/.*[@?]|^(?!arn:)[^\s:/]+:[^/]+@(?!sha256:)/s.test(value.slice(0, 2000))
    ? 'this URL'
    : `"${printable(value, 80)}"`;
}

/** The choice that `word` is probably a slip for. */
export function suggestion(word: string, choices: readonly string[]): string | undefined {
  if (choices.length === 0 || word.length > 60) return undefined;
  const lower = choices.map((choice) => choice.toLowerCase());
  const wanted = word.toLowerCase();
  const best = closest(wanted, lower);
  // A name that lacks its first word, as `volumeSize` for `rootVolumeSize`, is likelier than several slips.
  const longer = lower.findIndex((each) => wanted.length > 4 && each.endsWith(wanted));
  if (longer >= 0 && distance(wanted, best) > 1) return choices[longer];
  if (distance(wanted, best) <= Math.max(word.length > 3 ? 2 : 1, Math.floor(word.length / 3)))
    return choices[lower.indexOf(best)];
  return choices[
    lower.findIndex(
      (each) => Math.min(each.length, wanted.length) > 2 && (wanted.startsWith(each) || each.startsWith(wanted)),
    )
  ];
}

/** The keys of each map in the spec, by its path with `[]` for any index. */
function keysByPath(schema: z.core.$ZodType, path = '', found = new Map<string, string[]>()): Map<string, string[]> {
  if (schema instanceof z.ZodObject) {
    found.set(path, Object.keys(schema.shape));
    for (const [key, child] of Object.entries(schema.shape)) keysByPath(child, path ? `${path}.${key}` : key, found);
  } else if (schema instanceof z.ZodArray) keysByPath(schema.element, `${path}[]`, found);
  else if (schema instanceof z.ZodPipe) keysByPath(schema.in, path, found);
  else if (schema instanceof z.ZodUnion) for (const option of schema.options) keysByPath(option, path, found);
  else if ('innerType' in schema._zod.def) keysByPath(schema._zod.def.innerType as z.core.$ZodType, path, found);
  return found;
}

let knownKeys: Map<string, string[]> | undefined;

function unknownKey(path: Path, key: string): string {
  knownKeys ??= keysByPath(clusterSchema);
  const siblings = knownKeys.get(formatPath(path).replace(/\[\d+\]/g, '[]')) ?? [];
  const homes = [...knownKeys].filter(([, keys]) => keys.includes(key)).map(([home]) => home || 'the top level');
  const meant = suggestion(key, siblings);
  if (meant) return `unknown key; did you mean "${meant}"?`;
  if (homes.length > 0 && homes.length <= 3) return `unknown key here; it belongs under ${homes.join(' or ')}`;
  return `unknown key; the keys here are ${siblings.join(', ')}`;
}

function bound(word: string, origin: string, limit: number | bigint): string {
  if (origin === 'string') return `must have ${word} ${limit} character${limit === 1 ? '' : 's'}`;
  return origin === 'array'
    ? `must have ${word} ${limit} ${limit === 1 ? 'entry' : 'entries'}`
    : `must be ${word} ${limit}`;
}

function messageOf(issue: Issue, value: unknown): string {
  if (value === undefined) return 'is required';
  switch (issue.code) {
    case 'invalid_type':
      return `must be ${KINDS[issue.expected] ?? issue.expected}, but is ${shown(value)}`;
    case 'invalid_value': {
      const meant =
        typeof value === 'string' && value.length > 3 ? suggestion(value, issue.values.map(String)) : undefined;
      const choices = `must be ${issue.values.length > 1 ? 'one of ' : ''}${issue.values.join(', ')}, but is ${shown(value)}`;
      return meant && issue.values.length > 1 ? `${choices}; did you mean "${meant}"?` : choices;
    }
    case 'invalid_format':
      return `${shown(value)} is not ${issue.message}`;
    case 'too_big':
      return bound('at most', issue.origin, issue.maximum);
    case 'too_small':
      return bound('at least', issue.origin, issue.minimum);
    case 'invalid_key':
      return issue.issues.map((inner) => `the key ${messageOf(inner, issue.path.at(-1))}`).join('; ');
    default:
      return issue.message;
  }
}

/** Replaces a union's issue with those of the option that the value's type chooses. */
export function flatten(issues: readonly Issue[]): Issue[] {
  return issues.flatMap((issue) => {
    if (issue.code !== 'invalid_union') return [issue];
    const fits = (option: Issue[]): boolean =>
      !option.some(({ code, path }) => code === 'invalid_type' && path.length === 0);
    const chosen = issue.errors.find(fits) ?? issue.errors[0] ?? [];
    return flatten(chosen.map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] })));
  });
}

export function findingsOf(issues: readonly Issue[], root: unknown): Finding[] {
  let keysExplained = 0;
  return issues.flatMap((issue): Finding[] => {
    if (issue.code === 'unrecognized_keys') {
      return issue.keys.map((key) => ({
        path: [...issue.path, key],
        message: keysExplained++ < LIMITS.problems ? unknownKey(issue.path, key) : 'unknown key',
      }));
    }
    const value = valueAt(root, issue.path);
    const isMetadata = value === undefined && formatPath(issue.path) === 'metadata';
    return [{ path: isMetadata ? ['metadata', 'name'] : issue.path, message: messageOf(issue, value) }];
  });
}
