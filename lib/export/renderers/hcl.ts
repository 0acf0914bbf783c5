// Writes HCL in the layout of `tofu fmt`. Every string is text: only an `Expression` is code.

export class Expression {
  /** With `argument`, a call of the function `code`. */
  constructor(
    readonly code: string,
    readonly argument?: Value,
  ) {}
}

export type Value = string | number | boolean | Expression | Value[] | { [key: string]: Value | undefined };

/** As the value of a body's entry: one nested block of that name for each body. */
export class Nested {
  constructor(readonly bodies: Body[]) {}
}

/** Entries that are undefined are left out. */
export interface Body {
  [name: string]: Value | Nested | undefined;
}

export const nested = (...bodies: Body[]): Nested => new Nested(bodies);
export const call = (name: string, argument: Value): Expression => new Expression(name, argument);

const INDENT = '  ';
const LIST_WIDTH = 80;
const ESCAPES: Record<string, string> = { '\\': '\\\\', '"': '\\"', '\n': '\\n', '\r': '\\r', '\t': '\\t' };
const KEYWORDS = ['for', 'if', 'in', 'null', 'true', 'false'];

function codePoint(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

export function quoted(text: string): string {
  const escaped = text
    .replace(/["\\\p{Cc}\u2028\u2029]/gu, (character) => ESCAPES[character] ?? codePoint(character))
    // Doubling is the usual escape, but is ambiguous after another such sign.
    .replace(/([$%]+)\{/g, (_whole, signs: string) =>
      signs.length === 1 ? `${signs}${signs}{` : `${[...signs].map(codePoint).join('')}{`,
    );
  return `"${escaped}"`;
}

export function comment(text: string): string {
  return text
    .split(/\r\n|[\r\n]/)
    .map((line) => `# ${line}`.trimEnd())
    .join('\n');
}

function enclosed(open: string, lines: string[], close: string): string {
  if (lines.length === 0) return open + close;
  const inner = lines.flatMap((text) => text.split('\n')).map((line) => line && INDENT + line);
  return [open, ...inner, close].join('\n');
}

const graphemes = new Intl.Segmenter();
const widthOf = (text: string): number => (/^[ -~]*$/.test(text) ? text.length : [...graphemes.segment(text)].length);

/** The equals signs of neighbours line up. A value of several lines has no neighbours. */
function assignments(entries: [name: string, value: string][]): string[] {
  const runs: (typeof entries)[] = [[]];
  for (const entry of entries) {
    if (entry[1].includes('\n')) runs.push([entry], []);
    else runs.at(-1)?.push(entry);
  }
  return runs.flatMap((run) => {
    const width = Math.max(...run.map(([name]) => widthOf(name)));
    return run.map(([name, value]) => `${name}${' '.repeat(width - widthOf(name))} = ${value}`);
  });
}

function keyText(key: string): string {
  return /^[A-Za-z_]\w*$/.test(key) && !KEYWORDS.includes(key) ? key : quoted(key);
}

export function valueText(value: Value): string {
  if (typeof value === 'string') return quoted(value);
  if (typeof value !== 'object') return String(value);
  if (value instanceof Expression) {
    return value.argument === undefined ? value.code : `${value.code}(${valueText(value.argument)})`;
  }
  if (Array.isArray(value)) {
    const items = value.map(valueText);
    const line = `[${items.join(', ')}]`;
    if (!line.includes('\n') && line.length <= LIST_WIDTH) return line;
    const lines = items.map((item) => `${item},`);
    return enclosed('[', lines, ']');
  }
  const entries = Object.entries(value).flatMap(([key, each]): [string, string][] =>
    each === undefined ? [] : [[keyText(key), valueText(each)]],
  );
  return enclosed('{', assignments(entries), '}');
}

/** Entries keep their order. Blocks, and values of several lines, stand between blank lines. */
export function block(type: string, labels: string[], body: Body): string {
  const paragraphs: string[] = [];
  let short: [string, string][] = [];
  const endParagraph = (...long: string[]): void => {
    if (short.length) paragraphs.push(assignments(short).join('\n'));
    paragraphs.push(...long);
    short = [];
  };
  for (const [name, value] of Object.entries(body)) {
    if (value instanceof Nested) {
      if (value.bodies.length) endParagraph(...value.bodies.map((each) => block(name, [], each)));
    } else if (value !== undefined) {
      const text = valueText(value);
      if (text.includes('\n')) endParagraph(`${name} = ${text}`);
      else short.push([name, text]);
    }
  }
  endParagraph();
  return enclosed(
    `${[type, ...labels.map(quoted)].join(' ')} {`,
    paragraphs.length ? [paragraphs.join('\n\n')] : [],
    '}',
  );
}
