// Reads YAML, and so JSON, within the limits, and remembers where each value was written.
import {
  type Alias,
  Composer,
  type CST,
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Node,
  Parser,
  visit,
  type YAMLMap,
} from 'yaml';
import { chartKey, chartValue, isInChartValues, isUnquoted, type Reading } from '../chart-values';
import { MERGE_KEY } from '../go-yaml';
import { type Finding, fileError, formatPath, type Path, type Problem, SpecError } from '../problems';
import { LIMITS } from '../values/limits';
import { isMapping } from '../values/mapping';

export interface SourceDocument {
  value: unknown;
  /** From 1, counting the empty documents too. */
  position: number;
  /** The line of that value, or of the nearest one around it. */
  lineOf(path: Path): number;
  /** How a number, a boolean or a null was spelt: `1.30` is not `1.3`. */
  spellingOf(path: Path): string | undefined;
  /** About text that may not mean what its author thinks. */
  warnings: Finding[];
}

/** Each value takes a few tokens: itself, its key, and the punctuation and space between. */
const MOST_TOKENS = LIMITS.values * 6;
const TOO_DEEP = `maps and lists are nested deeper than the limit of ${LIMITS.depth} levels`;
const TOO_MANY = `the file has more than the limit of ${LIMITS.values} values, counting what its aliases repeat`;
const MERGE_WINS = 'in helm, a << replaces the keys above it; move it to the top of its map to keep this one';

/** Stops at a limit while reading, before the work that the limit guards against is done. */
function tokensOf(text: string, lines: LineCounter): CST.Token[] {
  const parser = new Parser(lines.addNewLine);
  const tokens: CST.Token[] = [];
  let count = 0;
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      if (token.type === 'error')
        throw fileError('this is not valid YAML: something unexpected starts here', lines.linePos(token.offset).line);
      tokens.push(token);
    }
    if (parser.stack.length > LIMITS.depth + 2) throw fileError(TOO_DEEP, lines.linePos(parser.offset).line);
    if (++count > MOST_TOKENS) throw fileError(TOO_MANY);
  }
  tokens.push(...parser.end());
  if (tokens.filter(({ type }) => type === 'document').length > LIMITS.documents) {
    throw fileError(`the file has more than the limit of ${LIMITS.documents} documents`);
  }
  return tokens;
}

interface Place {
  line: number;
  spelling?: string;
  children?: Map<string, Place>;
}

interface Read {
  value: unknown;
  place: Place;
}

/** The library's own conversion counts no expanded values, keeps no places, and finds repeated keys in square time. */
class Converter {
  readonly problems: Problem[] = [];
  private readonly targets = new Map<Alias, Node | undefined>();
  private values = 0;
  private warnings: Finding[] = [];

  constructor(private readonly lines: LineCounter) {}

  document(document: Document): Read & { warnings: Finding[] } {
    this.warnings = [];
    const anchors = new Map<string, Node>();
    visit(document, {
      Node: (_key, node) => {
        if (isAlias(node)) this.targets.set(node, anchors.get(node.source));
        else if (node.anchor) anchors.set(node.anchor, node);
      },
    });
    if (this.targets.size > LIMITS.aliases)
      throw fileError(`the file has more than the limit of ${LIMITS.aliases} aliases`);
    return { ...this.node(document.contents, [], 0, this.lineOf(document.contents)), warnings: this.warnings };
  }

  private lineOf(node: unknown): number {
    return this.lines.linePos((node as Node | null)?.range?.[0] ?? 0).line;
  }

  private complain(path: Path, message: string, line: number): void {
    this.problems.push({ path: formatPath(path), message, line });
  }

  private noting<T>(path: Path, { value, warning }: Reading<T>): T {
    if (warning && this.warnings.length < LIMITS.problems) this.warnings.push({ path, message: warning });
    return value;
  }

  private node(given: unknown, path: Path, depth: number, line: number): Read {
    if (depth > LIMITS.depth) throw fileError(TOO_DEEP, line);
    const node = isAlias(given) ? this.targets.get(given) : given;
    // Long text counts as many values, or a few aliases could multiply it.
    this.values +=
      isAlias(given) || depth > 0 ? 1 + Math.floor(isScalar(node) ? String(node.value).length / 256 : 0) : 0;
    if (this.values > LIMITS.values) throw fileError(TOO_MANY, line);
    if (isAlias(given) && !node)
      this.complain(path, 'this alias has no anchor before it; quote text that starts with *', line);
    if (isMap(node)) return this.map(node, path, depth, line);
    if (isSeq(node)) {
      const items = node.items.map((item, index) => this.node(item, [...path, index], depth + 1, this.lineOf(item)));
      const children = new Map(items.map(({ place }, index) => [String(index), place]));
      return { value: items.map(({ value }) => value), place: { line, children } };
    }
    if (!isScalar(node)) return { value: null, place: { line } };
    if (node.value === null) return { value: null, place: { line, spelling: node.source } };
    if (isInChartValues(path)) return { value: this.noting(path, chartValue(node)), place: { line } };
    if (typeof node.value === 'number' && !Number.isFinite(node.value)) return { value: node.source, place: { line } };
    const spelt = typeof node.value === 'number' || typeof node.value === 'boolean';
    return { value: node.value, place: { line, spelling: spelt ? node.source : undefined } };
  }

  /** The entries that one `<<` brings. Of several maps, the first that has a key gives its value. */
  private merged(given: unknown, path: Path, depth: number, line: number): Map<string, Read> {
    const entries = new Map<string, Read>();
    for (const source of isSeq(given) ? given.items : [given]) {
      const { value, place } = this.node(source, path, depth + 1, line);
      if (!isMapping(value)) this.complain([...path, MERGE_KEY], 'only a map can be merged', place.line);
      for (const [name, child] of isMapping(value) ? Object.entries(value) : []) {
        if (!entries.has(name)) entries.set(name, { value: child, place: place.children?.get(name) ?? place });
      }
    }
    return entries;
  }

  private map(node: YAMLMap, path: Path, depth: number, line: number): Read {
    const forHelm = isInChartValues(path);
    const entries = new Map<string, Read>();
    const written = new Set<string>();
    for (const { key, value } of node.items) {
      const at = this.lineOf(key);
      if (!isScalar(key)) {
        this.complain(path, 'a key must be plain text; is this an unfilled template?', at);
        continue;
      }
      const text = key.source ?? String(key.value);
      if (text === MERGE_KEY && (!forHelm || isUnquoted(key))) {
        for (const [name, read] of this.merged(value, path, depth, at)) {
          if (!entries.has(name)) entries.set(name, read);
          else if (forHelm) entries.set(name, this.noting([...path, name], { value: read, warning: MERGE_WINS }));
        }
      } else if (text === '__proto__') this.complain([...path, text], 'this key is not allowed', at);
      else if (written.has(text)) this.complain([...path, text], 'this key is given twice', at);
      else {
        const reading = forHelm ? chartKey(key) : { value: text };
        const name = this.noting([...path, reading.value], reading);
        written.add(text);
        entries.set(name, this.node(value, [...path, name], depth + 1, at));
      }
    }
    const children = new Map([...entries].map(([name, { place }]) => [name, place]));
    return {
      value: Object.fromEntries([...entries].map(([name, { value }]) => [name, value])),
      place: { line, children },
    };
  }
}

function placesAlong(root: Place, path: Path): Place[] {
  const places = [root];
  for (const key of path) {
    const next = places.at(-1)?.children?.get(String(key));
    if (!next) break;
    places.push(next);
  }
  return places;
}

/** The first error is enough: the rest follow from it, and a file of nothing but errors is slow to list. */
function compose(text: string, lines: LineCounter): Document[] {
  const tokens = tokensOf(text, lines);
  const composer = new Composer({ uniqueKeys: false, merge: false, schema: 'core', resolveKnownTags: false });
  // The library makes an Error for each fault that it meets, and their stack traces are what takes the time.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  let documents: Document[];
  try {
    documents = [...composer.compose(tokens)];
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
  for (const { errors, warnings } of documents) {
    const error = errors[0] ?? warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    // What follows a colon is quoted from the file, and may be a secret.
    const reason = error?.message.replace(/(?:: |(?<=escape sequence) ).*/s, '');
    if (!error) continue;
    const { line } = lines.linePos(error.pos[0]);
    const written = text.split('\n')[line - 1] ?? '';
    const cause = written.includes('\u00a0') ? 'the line holds a no-break space' : reason;
    const advice = /: +\*[\s/]/.test(written) ? '; quote text that starts with *, such as a cron line' : '';
    throw fileError(`this is not valid YAML: ${cause}${advice}`, line);
  }
  return documents;
}

/** Every document of the text that is not empty. */
export function readDocuments(text: string): SourceDocument[] {
  const lines = new LineCounter();
  const converter = new Converter(lines);
  const documents = compose(text, lines).map((document, index): SourceDocument => {
    const { value, place, warnings } = converter.document(document);
    return {
      value,
      warnings,
      position: index + 1,
      lineOf: (path) => (placesAlong(place, path).at(-1) ?? place).line,
      spellingOf: (path) => placesAlong(place, path)[path.length]?.spelling,
    };
  });
  if (converter.problems.length > 0) throw new SpecError(converter.problems);
  return documents.filter(({ value }) => value !== null);
}
