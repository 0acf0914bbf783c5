import { Refusal } from '../failure';
import type { Page, PageRequest } from '../store/table/table';

/** Lambda answers with at most 6 MB, in which the body is escaped once more. */
const MAX_PAGE_BYTES = 2 * 1024 * 1024;

const tokenOf = (after: string): string => Buffer.from(after).toString('base64url');

export function pageRequest({ limit, nextToken }: { limit?: number; nextToken?: string }): PageRequest {
  if (nextToken === undefined) return { limit };
  const after = Buffer.from(nextToken, 'base64url').toString();
  if (!/^[\w.-]{1,300}$/.test(after) || tokenOf(after) !== nextToken) {
    throw new Refusal(400, 'BadRequest', 'That nextToken did not come from this API.', 'Start again without it.');
  }
  return { limit, after };
}

/** Ends the page early where its items are large. `positionOf` gives the `after` that continues behind an item. */
export function pageAnswer<Stored, View>(
  page: Page<Stored>,
  view: (item: Stored) => View,
  positionOf: (item: Stored) => string,
): { items: View[]; nextToken?: string } {
  const items: View[] = [];
  let bytes = 0;
  for (const stored of page.items) {
    const item = view(stored);
    items.push(item);
    bytes += Buffer.byteLength(JSON.stringify(item));
    if (bytes > MAX_PAGE_BYTES) return { items, nextToken: tokenOf(positionOf(stored)) };
  }
  return { items, nextToken: page.next && tokenOf(page.next) };
}
