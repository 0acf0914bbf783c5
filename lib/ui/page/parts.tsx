// What several views share. Everything from outside is drawn as text.
import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useEffect, useRef } from 'preact/hooks';
import type { Operation } from '../../client';
import { completeCommand, withCommands } from '../../hints';
import type { Site } from '../reads';
import type { Live } from './api';
import { useTicking } from './clock';
import { ago, duration, secondsBetween } from './format';

export const SiteContext = createContext<Site | undefined>(undefined);

type Tone = 'good' | 'busy' | 'warn' | 'bad' | 'quiet';

const WORDS: Record<Tone, string[]> = {
  good: ['ready', 'succeeded', 'current'],
  busy: ['creating', 'updating', 'deleting', 'stopping', 'starting', 'running'],
  warn: ['degraded'],
  bad: ['failed', 'not ready', 'halted', 'invalid'],
  quiet: [],
};

export function Badge({ word, tone }: { word: string; tone?: Tone }): VNode {
  const own = Object.entries(WORDS).find(([, words]) => words.includes(word))?.[0] ?? 'quiet';
  return <span class={`badge ${tone ?? own}`}>{word}</span>;
}

/** Messages put commands between backquotes. */
export function Prose({ text, cluster }: { text: string; cluster?: string }): VNode {
  const parts = withCommands(text, { cluster, flags: useContext(SiteContext)?.flags }).split(/`([^`]+)`/);
  return <>{parts.map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}

export function CommandLine({ line }: { line: string }): VNode {
  return <code class="command">{completeCommand(line, { flags: useContext(SiteContext)?.flags })}</code>;
}

export function Command({ words }: { words: string }): VNode {
  return <CommandLine line={`slipway ${words}`} />;
}

export function Ago({ time }: { time: string }): VNode {
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {useTicking(() => ago(time))}
    </time>
  );
}

/** Without an end, it goes on counting. */
export function Took({ from, until }: { from: string; until?: string }): VNode {
  return <span class="unbroken">{useTicking(() => duration(secondsBetween(from, until)))}</span>;
}

export function Problem({
  title,
  cause,
  children,
}: {
  title: string;
  cause: NonNullable<Operation['error']>;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="notice bad" role="alert">
      <strong>{title}</strong> <span class="quiet">{cause.code}</span>
      <p>
        <Prose text={cause.message} />
      </p>
      {cause.hint && (
        <p class="quiet">
          <Prose text={cause.hint} />
        </p>
      )}
      {children}
    </div>
  );
}

export function Loaded<T>({
  live,
  what,
  children,
}: {
  live: Live<T>;
  what: string;
  children: (value: T) => ComponentChildren;
}): VNode {
  const { value, readAt, error } = live;
  const title =
    value === undefined ? `Could not read ${what}` : `Could not refresh ${what}: what follows may be out of date`;
  return (
    <>
      {error && (
        <Problem title={title} cause={error}>
          {readAt && value !== undefined && (
            <p class="quiet">
              It was read <Ago time={readAt} />.
            </p>
          )}
        </Problem>
      )}
      {value === undefined ? (
        !error && (
          <p class="card empty loading" role="status">
            Loading {what}…
          </p>
        )
      ) : (
        <div class={error && 'stale'}>{children(value)}</div>
      )}
    </>
  );
}

/** A view's heading. It takes the focus, so that the keyboard and a screen reader follow a link to it. */
export function Heading({
  title,
  trail = [],
  children,
}: {
  title: string;
  trail?: [text: string, href: string][];
  children?: ComponentChildren;
}): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  useEffect(() => {
    document.title = `${title} · Slipway`;
  }, [title]);
  return (
    <header class="heading">
      {trail.length > 0 && (
        <nav aria-label="Breadcrumb">
          {trail.map(([text, href]) => (
            <a key={href} href={href}>
              {text}
            </a>
          ))}
        </nav>
      )}
      <h1 ref={heading} tabIndex={-1}>
        {title}
      </h1>
      {children}
    </header>
  );
}

export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="card facts">
      {Object.entries(facts).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** A browser would also break a name such as `control-plane-1` at its hyphens. */
function inWholeWords(content: ComponentChildren): ComponentChildren {
  if (typeof content !== 'string' || content === '') return content;
  return content.split(/( )/).map((part, index) =>
    part === ' ' ? (
      part
    ) : (
      <span key={index} class="unbroken">
        {part}
      </span>
    ),
  );
}

interface TableProps<Row> {
  name: string;
  rows: Row[];
  keyOf: (row: Row) => string;
  columns: Record<string, (row: Row) => ComponentChildren>;
  /** The column of free text, which takes the room that is left, and breaks a word that would not fit. */
  wide?: string;
  empty: ComponentChildren;
}

/** In a narrow window each row becomes a list, with the column's name before each value. */
export function Table<Row>({ name, rows, keyOf, columns, wide, empty }: TableProps<Row>): VNode {
  if (rows.length === 0) return <div class="card empty">{empty}</div>;
  return (
    <div class="card scrolls">
      <table aria-label={name}>
        <thead>
          <tr>
            {Object.keys(columns).map((title) => (
              <th key={title} scope="col">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {Object.entries(columns).map(([title, cell]) => (
                <td key={title} data-title={title} class={title === wide ? 'wide' : undefined}>
                  <span>{inWholeWords(cell(row))}</span>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
