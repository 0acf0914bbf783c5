import type { ReadContext, Ref } from './resource';

export function isRef(value: unknown): value is Ref {
  return typeof value === 'object' && value !== null && 'ref' in value && 'attribute' in value;
}

/** The stored value behind a `Ref`, if it is known yet. A literal stands for itself. */
export function knownValue({ state }: Pick<ReadContext, 'state'>, value: Ref | string): string | undefined {
  if (!isRef(value)) return value;
  return state[value.ref]?.[value.attribute]?.toString();
}

/** For `ensure`, which runs only once all that it needs is stored. */
export function requiredValue(context: Pick<ReadContext, 'state'>, value: Ref | string): string {
  const known = knownValue(context, value);
  if (known === undefined) throw new Error(`${JSON.stringify(value)} was used before it was stored.`);
  return known;
}

/** The keys that these values depend on, for `needs`. */
export function keysOf(...values: (Ref | string | undefined)[]): string[] {
  return [...new Set(values.filter(isRef).map((value) => value.ref))];
}
