// EventBridge guide, "Event pattern syntax". Of its operators, only `prefix`, `suffix`, `exists` and `anything-but`.

export type EventPattern = { [field: string]: EventPattern | unknown[] };

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export function isEventPattern(value: unknown): value is EventPattern {
  return isObject(value) && Object.values(value).every((field) => Array.isArray(field) || isEventPattern(field));
}

function accepts(wanted: unknown, value: unknown): boolean {
  if (!isObject(wanted)) return wanted === value;
  if ('exists' in wanted) return wanted.exists === (value !== undefined);
  if ('anything-but' in wanted) {
    return value !== undefined && ![wanted['anything-but']].flat().some((other) => accepts(other, value));
  }
  if (typeof value !== 'string') return false;
  if (typeof wanted.prefix === 'string') return value.startsWith(wanted.prefix);
  return typeof wanted.suffix === 'string' && value.endsWith(wanted.suffix);
}

export function matchesPattern(pattern: EventPattern, event: unknown): boolean {
  return Object.entries(pattern).every(([field, wanted]) => {
    const value = isObject(event) ? event[field] : undefined;
    if (!Array.isArray(wanted)) return matchesPattern(wanted, value);
    return [value].flat().some((one) => wanted.some((choice) => accepts(choice, one)));
  });
}
