// Reading a document's values. They are only compared: what goes to the API server is still the text.
import { parse } from 'yaml';
import type { ManifestDocument } from '../../spec/manifests';

export type Fields = Record<string, unknown>;

export const isFields = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

/** Kubernetes reads YAML 1.1. */
export function specOf({ text }: ManifestDocument): Fields {
  const { spec } = parse(text, { version: '1.1', uniqueKeys: false, logLevel: 'silent' }) as Fields;
  return isFields(spec) ? spec : {};
}

/** The paths at which `live` does not have what is wanted. What it has besides is taken to be a default. */
export function differences(wanted: unknown, live: unknown, path: string): string[] {
  if (wanted === null) return [];
  // The server drops what is empty, false or zero.
  if (!isFields(wanted)) return String(wanted) === String(live) || (!wanted && live === undefined) ? [] : [path];
  if (!isFields(live)) return Object.keys(wanted).length > 0 ? [path] : [];
  if (Array.isArray(wanted) && Array.isArray(live) && wanted.length > live.length) return [path];
  return Object.entries(wanted).flatMap(([key, value]) =>
    differences(value, live[key], Array.isArray(wanted) ? `${path}[${key}]` : `${path}.${key}`),
  );
}
