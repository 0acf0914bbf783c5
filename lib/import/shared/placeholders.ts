// Finds what a template's user was meant to fill in.
import type { Problem } from '../../spec/problems';
import { holdsSecret, isSecretName } from './secrets';

const MARKED = /\{\{[^{}\n]{1,80}\}\}|\{%[^{}\n]{1,80}%\}|[$%]\{[^{}\n]{1,80}\}|<%[^<>\n]{1,80}%>/;
const PLAIN =
  /<[A-Za-z][^<>\n]{0,80}>|\$\([^()\n]{1,80}\)|\$[A-Za-z_]\w{1,60}|__[A-Z][A-Z_]{1,60}__|\b(?:CHANGE|REPLACE)_?ME\b/;

export const placeholderIn = (text: string): string | undefined => (MARKED.exec(text) ?? PLAIN.exec(text))?.[0];

export function unfilled(placeholder: string): string {
  return `this is an unfilled template: replace ${holdsSecret(placeholder) ? 'the placeholder' : placeholder} with its value`;
}

/** For text that does not parse. Scripts use `${…}` too, so that counts only on a line that the parser stopped at. */
export function placeholdersOfText(text: string, badLines: (number | undefined)[]): Problem[] {
  return text.split('\n').flatMap((content, index) => {
    const line = index + 1;
    const isSuspect = badLines.includes(line) || /(?:^|[:-] )\s{0,80}(?:\{[{%]|%\{)/.test(content);
    const found = isSuspect && !/^\s*#/.test(content) && !holdsSecret(content) && MARKED.exec(content)?.[0];
    // A password may look like a placeholder.
    const key = /[\w-]{1,80}/.exec(content)?.[0] ?? '';
    return found ? [{ path: '', line, message: unfilled(isSecretName(key) ? 'the placeholder' : found) }] : [];
  });
}
