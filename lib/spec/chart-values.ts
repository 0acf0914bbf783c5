// A chart's values mean what helm would read from the same text. The rest of a spec is YAML 1.2.
import { Scalar } from 'yaml';
import { goKey, goValue } from './go-yaml';
import { type Path, printable } from './problems';

export interface Reading<T> {
  value: T;
  /** Set where the text does not mean what it seems to, or what other YAML readers make of it. */
  warning?: string;
}

const QUOTE = 'put it in quotes if you mean text';

export function isInChartValues([spec, addons, , field, within]: Path): boolean {
  return spec === 'spec' && addons === 'addons' && (field === 'values' || (field === 'chart' && within === 'values'));
}

export const isUnquoted = ({ type, tag }: Scalar): boolean => type === Scalar.PLAIN && tag === undefined;

export function chartValue(node: Scalar): Reading<unknown> {
  if (!isUnquoted(node) && typeof node.value !== 'number') return { value: node.value };
  const text = node.source ?? '';
  const read = goValue(text);
  // JSON has no negative zero.
  const value = read === 0 ? 0 : read;
  const shown = printable(text, 80);
  if (/^[-+]?\.(?:inf|nan)$/i.test(text) && typeof node.value === 'number')
    return { value, warning: `helm has no number ${shown}, so it gets this as text` };
  const isRounded = typeof value === 'number' && /^[-+]?\d+$/.test(text) && BigInt(value) !== BigInt(text);
  const differs = typeof value !== 'string' && value !== node.value;
  return { value, warning: isRounded || differs ? `helm reads ${shown} as ${value}; ${QUOTE}` : undefined };
}

export function chartKey(node: Scalar): Reading<string> {
  const text = node.source ?? String(node.value);
  const value = isUnquoted(node) ? goKey(text) : text;
  const warning = `helm reads the key ${printable(text, 80)} as "${value}"; ${QUOTE}`;
  return { value, warning: value === text ? undefined : warning };
}
