// Gives a note to every key that no reader used.

import { suggestion } from '../../spec/checks/issues';
import { formatPath } from '../../spec/problems';
import type { Concern } from './conversion';
import type { Field } from './field';

/** An unknown key may be a misspelt or a newer setting, so its name decides whether `--strict` fails. */
const CONCERNS: [RegExp, Concern][] = [
  [/encr|kms|tls|ipsec|wireguard|fips/i, 'encryption'],
  [/egress|proxy|^nat|gateway|route/i, 'egress'],
  [/acc?ess|auth|ssh|iam|polic|security|oidc|admission|private|publi[cs]|internal|cidr|firewall/i, 'access'],
];

function keysIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, child]) => [key, ...keysIn(child)]);
}

export function concernOf({ key, value }: Field, meant = ''): Concern | undefined {
  const keys = [key, meant, ...keysIn(value)];
  return CONCERNS.find(([pattern]) => keys.some((each) => pattern.test(each)))?.[1];
}

/** The nearest place below `holder` where a reader looked for this key. */
function properPlace(holder: Field, key: string): Field | undefined {
  let level = [...holder.children.values()];
  while (level.length > 0) {
    level = level.flatMap((field) => [...field.children.values()]);
    const found = level.find((field) => field.key === key);
    if (found) return found;
  }
  return undefined;
}

function whyUnknown(holder: Field, key: string, meant: string | undefined): string {
  const proper = properPlace(holder, key);
  if (proper) return `this key is misplaced: it belongs at ${formatPath(proper.path)}`;
  return `this key is unknown here${meant ? `; did you mean "${meant}"?` : ', and Slipway has no setting for it'}`;
}

export function noteLeftovers(field: Field): void {
  if (field.settled || typeof field.value !== 'object' || field.value === null) return;
  const known = [...field.children.keys()].map(String);
  const keys = Array.isArray(field.value) ? [...field.value.keys()] : Object.keys(field.value);
  const unknown = keys.filter((key) => !field.children.has(key));
  for (const child of [...field.children.values()].filter((each) => each.given && !each.settled)) {
    if (child.children.size > 0) noteLeftovers(child);
    else if (!child.isEmpty) child.drop('it has no effect beside the other settings', concernOf(child));
  }
  for (const key of unknown) {
    const meant = suggestion(String(key), known);
    const child = field.child(key);
    child.drop(whyUnknown(field, String(key), meant), concernOf(child, meant));
  }
}

/** Where the import fails for something that is missing, an unknown key may be that thing under another name. */
export function refuseUnknown(field: Field, missing: string): void {
  const known = [...field.children.keys()].map(String);
  for (const key of Object.keys(field.value ?? {}).filter((each) => !known.includes(each))) {
    const why = whyUnknown(field, key, suggestion(key, [missing]));
    field.child(key).refuse(why);
  }
}
