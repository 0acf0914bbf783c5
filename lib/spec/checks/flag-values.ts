// What can be known of a component's flag without running it. The list is that of Kubernetes 1.33 and 1.34, renewed by
// scripts/known-flags.mjs. Later versions have more flags, so a name that is not in it is only warned of.
import { suggestion } from './issues';
import KNOWN_FLAGS from './known-flags.json';

export type Program = keyof typeof KNOWN_FLAGS;

const BOOLEAN = '(?:1|0|t|f|T|F|true|false|TRUE|FALSE|True|False)';
const GATE = `\\s*(?:[\\w-]+\\s*:\\s*)?\\w+\\s*=\\s*${BOOLEAN}\\s*`;

/** As Go reads them. */
const FORMS: Record<string, [RegExp, string]> = {
  boolean: [new RegExp(`^${BOOLEAN}$`), 'true or false'],
  duration: [
    /^[-+]?(?:0|(?:(?:\d+(?:\.\d*)?|\.\d+)(?:ns|us|µs|μs|ms|s|m|h))+)$/,
    'a duration such as 90s or 1h30m, with no unit above h',
  ],
  integer: [/^[-+]?(?:[\d_]+|0[box][\da-f_]+)$/i, 'a whole number'],
  number: [/^[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?$/i, 'a number'],
};
const GATES: [RegExp, string] = [
  new RegExp(`^(?:${GATE})?(?:,(?:${GATE})?)*$`),
  'a list such as SomeFeature=true,Other=false',
];

function typeOf(program: Program, name: string): string | undefined {
  return Object.entries(KNOWN_FLAGS[program]).find(([, names]) => names.split(' ').includes(name))?.[0];
}

export function valueProblem(program: Program, name: string, value: string): string | undefined {
  const [form, expected] = (name === 'feature-gates' ? GATES : FORMS[typeOf(program, name) ?? '']) ?? [];
  return form && !form.test(value) ? `${program} would not start: this flag takes ${expected}` : undefined;
}

export function nameWarning(program: Program, name: string): string | undefined {
  if (typeOf(program, name)) return undefined;
  const owner = (Object.keys(KNOWN_FLAGS) as Program[]).find((other) => typeOf(other, name));
  const near = suggestion(name, Object.values(KNOWN_FLAGS[program]).join(' ').split(' '));
  const guess = owner ? ` It is one of ${owner}.` : near ? ` Did you mean ${near}?` : '';
  return `is not a flag that ${program} 1.33 or 1.34 lists.${guess}`;
}
