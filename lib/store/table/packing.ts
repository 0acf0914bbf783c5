// A chart's values may be any JSON, and DynamoDB holds less than that. What it cannot hold is stored as binary JSON.
// No JSON is binary, so a packed value is never mistaken for a user's own. A mark tells it from a gzipped capture.
import { isUint8Array } from 'node:util/types';

/** DynamoDB allows 32 levels in an item. The rest is room for the path at which an update sets a value. */
const DEEPEST = 28;
/** DynamoDB's smallest number. Its largest is beyond the SDK's, which is `Number.MAX_SAFE_INTEGER`. */
const SMALLEST = 1e-130;

const MARK = 'json:';

/** The parts of a request that map names to values. */
const VALUE_HOLDERS = ['Item', 'ExpressionAttributeValues'];

const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;

function mapValues<T extends object>(holder: T, change: (value: unknown, key: string) => unknown): T {
  if (Array.isArray(holder)) return holder.map((item, index) => change(item, String(index))) as T;
  return Object.fromEntries(Object.entries(holder).map(([key, value]) => [key, change(value, key)])) as T;
}

function fits(value: unknown, depth: number): boolean {
  if (typeof value === 'number')
    return value === 0 || (Math.abs(value) >= SMALLEST && Math.abs(value) <= Number.MAX_SAFE_INTEGER);
  // Half of a surrogate pair has no UTF-8.
  if (typeof value === 'string') return !/\p{Cs}/u.test(value);
  return !isObject(value) || (depth < DEEPEST && !Object.hasOwn(value, ''));
}

function pack(value: unknown, depth: number): unknown {
  if (isUint8Array(value)) return value;
  if (!fits(value, depth)) return new TextEncoder().encode(MARK + JSON.stringify(value));
  if (!isObject(value)) return value;
  const packed = mapValues(value, (each) => pack(each, depth + 1));
  // The SDK tells an object's type by its `constructor`, which a key of that name hides.
  return Object.hasOwn(packed, 'constructor') ? new Map(Object.entries(packed)) : packed;
}

/** The request with every value that it writes made storable, also inside a transaction. */
export function packRequest<T>(request: T): T {
  if (!isObject(request)) return request;
  return mapValues(request, (part, key) =>
    VALUE_HOLDERS.includes(key) && isObject(part) ? mapValues(part, (value) => pack(value, 1)) : packRequest(part),
  );
}

/** A reply, or any part of one, with its values as they were before they were stored. */
export function unpack<T>(stored: T): T {
  if (!isUint8Array(stored)) return isObject(stored) ? mapValues(stored, unpack) : stored;
  const text = new TextDecoder().decode(stored);
  return text.startsWith(MARK) ? JSON.parse(text.slice(MARK.length)) : stored;
}
