// All that the page can ask for. Each is a GET of the API, so the page can change nothing.
import type { RouteName, SlipwayClient } from '../client';

export const READS = [
  'getInfo',
  'listClusters',
  'getCluster',
  'getValidation',
  'listOperations',
  'getOperation',
  'listRollouts',
  'getRollout',
] as const satisfies RouteName[];

export type Read = (typeof READS)[number];

/** What the page is told of where it looks. */
export interface Site {
  local: boolean;
  /** What in the answers comes from a model. */
  modelled?: string;
  /** What makes a command act on the same stack, such as ` --local`. */
  flags: string;
}

const NEWEST_OPERATIONS = 25;
const NEWEST_ROLLOUTS = 5;

export function read(client: SlipwayClient, name: Read, asked: URLSearchParams): Promise<unknown> {
  const params = { name: asked.get('name') ?? '', id: asked.get('id') ?? '' };
  const deleted = asked.has('deleted') || undefined;
  const nextToken = asked.get('nextToken') ?? undefined;
  if (name === 'listClusters') return client.call(name, { query: { deleted, nextToken } });
  if (name === 'getCluster') return client.call(name, { params, query: { deleted } });
  if (name === 'listOperations') return client.call(name, { params, query: { limit: NEWEST_OPERATIONS } });
  if (name === 'listRollouts') return client.call(name, { query: { limit: NEWEST_ROLLOUTS } });
  return client.call(name, { params });
}
