// What the stream of changes leaves out. A restore to a moment has these keys as its snapshot has them.
import type { Change } from '../../protocol/changes';

/** Where a member tells the others of a piece that it has stored. It is outside `/registry`, which is the API server's. */
export const STORED_KEY = 'slipway-stored-changes';

const LEASES = '/registry/leases/';
/** The first three expire in etcd itself, and a replay would make them last for ever. */
const PASSING = [
  '/registry/events/',
  '/registry/masterleases/',
  '/registry/peerserverleases/',
  'compact_rev_key',
  STORED_KEY,
];

export const textOf = (base64: string): string => Buffer.from(base64, 'base64').toString();

/** A replay does not give this key the value that it had. */
export const isLeftOut = (key: string): boolean => [LEASES, ...PASSING].some((prefix) => key.startsWith(prefix));

/** A Lease's renewals are left out. That it came or went is kept, so that none outlives its namespace. */
export function isKept(key: string, event: { expires: boolean; isUpdate: boolean }): boolean {
  return key.startsWith(LEASES) ? !event.isUpdate : !event.expires && !isLeftOut(key);
}

/** Other changes wait for one that is. */
export const isWorthAPiece = ({ key }: Change): boolean => !isLeftOut(textOf(key));
