// IPv4 ranges. Addresses are plain numbers, because JavaScript's bit operators are signed.

export interface Range {
  first: number;
  last: number;
  prefix: number;
}

const OCTET = '(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)';
const CIDR = new RegExp(`^${OCTET}(?:\\.${OCTET}){3}/(?:3[0-2]|[12]?\\d)$`);

export const sizeOfPrefix = (prefix: number): number => 2 ** (32 - prefix);

/** Host bits may be set: see `canonicalCidr`. */
export const isCidr = (text: string): boolean => CIDR.test(text);

export function addressNumber(address: string): number {
  return address.split('.').reduce((sum, octet) => sum * 256 + Number(octet), 0);
}

export function formatAddress(address: number): string {
  return [24, 16, 8, 0].map((shift) => (address >>> shift) & 255).join('.');
}

export function parseCidr(cidr: string): Range {
  if (!isCidr(cidr)) throw new RangeError(`"${cidr}" is not an IPv4 range such as 10.0.0.0/16.`);
  const [address = '', length] = cidr.split('/');
  const prefix = Number(length);
  const size = sizeOfPrefix(prefix);
  const first = Math.floor(addressNumber(address) / size) * size;
  return { first, last: first + size - 1, prefix };
}

export const formatCidr = (first: number, prefix: number): string => `${formatAddress(first)}/${prefix}`;

/** With its host bits cleared, as AWS stores it. */
export function canonicalCidr(cidr: string): string {
  const { first, prefix } = parseCidr(cidr);
  return formatCidr(first, prefix);
}

export function overlaps(a: string, b: string): boolean {
  const [x, y] = [parseCidr(a), parseCidr(b)];
  return x.first <= y.last && y.first <= x.last;
}

export function contains(outer: string, inner: string): boolean {
  const [x, y] = [parseCidr(outer), parseCidr(inner)];
  return x.first <= y.first && y.last <= x.last;
}

/** `addressAt('100.64.0.0/13', 10)` is `100.64.0.10`. */
export function addressAt(cidr: string, offset: number): string {
  const { first, last } = parseCidr(cidr);
  if (offset < 0 || first + offset > last) throw new RangeError(`${cidr} has no address number ${offset}.`);
  return formatAddress(first + offset);
}

/** The lowest range of that prefix length inside `within` that overlaps none of `taken`. */
export function firstFreeCidr(within: string, prefix: number, taken: readonly string[]): string | undefined {
  const space = parseCidr(within);
  const size = sizeOfPrefix(prefix);
  let first = space.first;
  for (const range of taken.map(parseCidr).sort((a, b) => a.first - b.first)) {
    if (range.first < first + size && first <= range.last) first = Math.ceil((range.last + 1) / size) * size;
  }
  return first + size - 1 <= space.last ? formatCidr(first, prefix) : undefined;
}
