// A place in the input that remembers whether it was used, so that no key is lost without a note.

import { formatPath, type Path, printable, SpecError } from '../../spec/problems';
import type { SourceDocument } from '../../spec/read/documents';
import { isMapping } from '../../spec/values/mapping';
import type { Concern, Conversion, Note, Place } from './conversion';
import { placeholderIn, unfilled } from './placeholders';
import { holdsSecret } from './secrets';

export interface Source extends SourceDocument {
  file: string;
  /** Starts each path, where a format has several documents. */
  label?: string;
}

/** Why each key has no place in a spec. Several keys that share a reason are separated by spaces. */
export type Reasons = Record<string, string | [string, Concern]>;

const SECRET = 'it seems to hold a secret, and a spec is no place for one';

export class Field {
  /** Carried or noted, with all that is below it. */
  settled = false;
  /** The keys that a reader has asked for, present or not. */
  readonly children = new Map<string | number, Field>();

  constructor(
    readonly conversion: Conversion,
    readonly source: Source,
    readonly value: unknown,
    readonly path: Path = [],
  ) {}

  get key(): string {
    return String(this.path.at(-1) ?? '');
  }

  get given(): boolean {
    return this.value !== undefined && this.value !== null && this.value !== '';
  }

  get isEmpty(): boolean {
    return !this.given || (typeof this.value === 'object' && Object.keys(this.value ?? {}).length === 0);
  }

  get place(): Place {
    const { file, label, lineOf } = this.source;
    const keys = this.path.map((key) => (typeof key === 'string' && holdsSecret(key) ? '(a secret)' : key));
    return { file, line: lineOf(this.path), path: formatPath(label ? [label, ...keys] : keys) };
  }

  /** The field below this one, such as `api.loadBalancer`. It need not exist. */
  at(path: string): Field {
    return path.split('.').reduce<Field>((field, key) => field.child(key), this);
  }

  child(key: string | number): Field {
    const known = this.children.get(key);
    if (known) return known;
    const holder = typeof key === 'number' && Array.isArray(this.value) ? this.value : this.mapping();
    const value = holder && Object.hasOwn(holder, key) ? Reflect.get(holder, key) : undefined;
    const child = new Field(this.conversion, this.source, value, [...this.path, key]);
    this.children.set(key, child);
    return child;
  }

  entries(): Field[] {
    return Object.keys(this.mapping() ?? {}).flatMap((key) => {
      const child = this.child(key);
      return child.isPlaceholder(key) ? [] : [child];
    });
  }

  items(): Field[] {
    if (this.isEmpty) this.accept();
    else if (Array.isArray(this.value)) return this.value.map((_item, index) => this.child(index));
    else this.expected('a list');
    return [];
  }

  /** A number or a boolean is taken as it was spelt. */
  text(): string | undefined {
    const text = this.scalar('text')?.trim();
    if (!text || this.isPlaceholder(text)) return undefined;
    if (holdsSecret(text)) return this.drop(SECRET);
    if (!this.conversion.origins.has(text)) this.conversion.origins.set(text, this.place);
    return text;
  }

  texts(): string[] {
    return [...new Set(this.items().flatMap((item) => item.text() ?? []))];
  }

  /** A script or a file, in which `${…}` is no placeholder. */
  content(decode: (text: string) => string = (text) => text): string | undefined {
    const text = decode(this.scalar('text') ?? '');
    return holdsSecret(text) ? this.drop(SECRET) : text || undefined;
  }

  count(): number | undefined {
    const text = this.scalar('a whole number');
    if (text === undefined) return undefined;
    const number = typeof this.value === 'number' ? this.value : /^\s*\d+\s*$/.test(text) ? Number(text) : -1;
    return Number.isSafeInteger(number) && number >= 0 ? number : this.expected('a whole number');
  }

  /** The Go tools read YAML 1.1, where `yes` and `off` are booleans. */
  flag(): boolean | undefined {
    const text = this.scalar('true or false');
    if (text === undefined) return undefined;
    if (/^(?:true|yes|y|on)$/i.test(text)) return true;
    return /^(?:false|no|n|off)$/i.test(text) ? false : this.expected('true or false');
  }

  /** A value outside the choices is refused, since a guess could open what was meant to be closed. */
  choice<T extends string>(...choices: T[]): T | undefined {
    const text = this.text()?.toLowerCase();
    if (text === undefined) return undefined;
    return choices.find((each) => each.toLowerCase() === text) ?? this.refuse(`must be one of ${choices.join(', ')}`);
  }

  /** For a value that says what Slipway does anyway. */
  accept(): undefined {
    this.settled = true;
  }

  /** Notes a change. Keys below this one still need to be read. */
  change(message: string): undefined {
    this.note('changed', message);
  }

  drop(message: string, concern?: Concern): undefined {
    if (this.value === undefined) return;
    this.accept();
    this.note('dropped', message);
    if (concern && !this.isEmpty)
      this.conversion.losses.push({ ...this.place, message: `this ${concern} setting would be dropped: ${message}` });
  }

  /** Drops those of the keys that nothing has used. A feature that is switched off is no loss. */
  dropEach(reasons: Reasons): void {
    for (const [keys, reason] of Object.entries(reasons)) {
      const [message, concern] = typeof reason === 'string' ? [reason] : reason;
      for (const field of keys.split(' ').map((key) => this.at(key))) {
        if (!field.settled) field.drop(message, field.value === false ? undefined : concern);
      }
    }
  }

  /** Drops every key that nothing has looked at. */
  dropRest(message: string, concern?: Concern): void {
    for (const key of Object.keys(this.mapping() ?? {})) {
      if (!this.children.has(key)) this.child(key).drop(message, concern);
    }
  }

  /** Fails the import, once the rest has been read. */
  refuse(message: string): undefined {
    this.accept();
    this.conversion.problems.push({ ...this.place, message });
  }

  /** For a problem that makes the rest pointless to read. */
  error(message: string): SpecError {
    return new SpecError([{ ...this.place, message }]);
  }

  required(): this {
    if (!this.given) this.refuse('is required');
    return this;
  }

  private note(action: Note['action'], message: string): void {
    this.conversion.notes.push({ path: this.place.path, action, message: printable(message) });
  }

  private mapping(): object | undefined {
    if (isMapping(this.value)) return this.value;
    return this.given && !this.settled ? this.expected('a map') : undefined;
  }

  private scalar(wanted: string): string | undefined {
    this.accept();
    if (!this.given) return undefined;
    if (typeof this.value === 'object') return this.expected(wanted);
    return this.source.spellingOf(this.path) ?? String(this.value);
  }

  private isPlaceholder(text: string): boolean {
    const found = placeholderIn(text);
    if (found) this.conversion.placeholders.push({ ...this.place, message: unfilled(found) });
    return found !== undefined;
  }

  /** The value is not shown: in the wrong place, it may be anything. */
  private expected(wanted: string): undefined {
    this.accept();
    if (typeof this.value !== 'string' || !this.isPlaceholder(this.value)) this.refuse(`must be ${wanted}`);
  }
}
