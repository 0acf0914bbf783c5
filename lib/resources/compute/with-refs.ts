import { isRef, knownValue } from '../shared/refs';
import type { ReadContext, Ref } from '../shared/resource';

/** The same shape, where any free text may be a `Ref`. */
export type WithRefs<Value> = Value extends string
  ? string extends Value
    ? Value | Ref
    : Value
  : Value extends object
    ? { [Key in keyof Value]: WithRefs<Value[Key]> }
    : Value;

/** Maps of the user's own keys, which could look like a `Ref` by chance. */
const USER_MAPS = new Set([
  'labels',
  'tags',
  'extraArgs',
  'kubeletExtraArgs',
  'apiServerArgs',
  'controllerManagerArgs',
  'schedulerArgs',
]);

/** The value with its `Ref`s replaced, or nothing while one of them is not stored yet. */
export function withValues<Value>(context: Pick<ReadContext, 'state'>, value: WithRefs<Value>): Value | undefined {
  let complete = true;
  const replace = (each: unknown): unknown => {
    if (isRef(each)) {
      const known = knownValue(context, each);
      complete &&= known !== undefined;
      return known;
    }
    if (Array.isArray(each)) return each.map(replace);
    if (typeof each !== 'object' || each === null) return each;
    return Object.fromEntries(
      Object.entries(each).map(([key, inner]) => [key, USER_MAPS.has(key) ? inner : replace(inner)]),
    );
  };
  const replaced = replace(value) as Value;
  return complete ? replaced : undefined;
}
