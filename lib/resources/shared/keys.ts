import type { ReadContext } from './resource';

export function isOfKind(key: string | undefined, kind: string): key is string {
  return key === kind || (key?.startsWith(`${kind}/`) ?? false);
}

/** The ids stored for one kind, each with its key. */
export function storedIds({ state }: Pick<ReadContext, 'state'>, kind: string): Map<string, string> {
  return new Map(Object.entries(state).flatMap(([key, { id }]) => (id && isOfKind(key, kind) ? [[id, key]] : [])));
}
