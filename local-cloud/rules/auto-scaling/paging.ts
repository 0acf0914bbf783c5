import { AwsError } from '../../endpoint/reply';

export function pageOf<Item>(all: Item[], size: number, token = '0'): { items: Item[]; NextToken?: string } {
  if (!/^\d+$/.test(token)) throw new AwsError('InvalidNextToken', `The token '${token}' is invalid.`);
  const end = Number(token) + size;
  return { items: all.slice(Number(token), end), NextToken: end < all.length ? String(end) : undefined };
}
