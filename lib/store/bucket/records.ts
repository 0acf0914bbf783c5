import type { Bucket } from './bucket';

/** The JSON object in these bytes, if they hold one. */
export function parseRecord<T>(body: Buffer): T | undefined {
  try {
    const value: unknown = JSON.parse(body.toString());
    return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as T) : undefined;
  } catch {
    return undefined;
  }
}

/** For a record whose reader can do without it: one that is damaged then counts as missing, and stops nothing. */
export async function readRecord<T>(bucket: Bucket, key: string): Promise<T | undefined> {
  const object = await bucket.read(key);
  return object && parseRecord<T>(object.body);
}
