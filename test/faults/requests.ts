// What a user can ask of a cluster, and how each is sent.
import { poll, type Site } from './site';

export interface Backup {
  id: string;
  /** The writes that had been acknowledged when it was taken. */
  holds: string[];
}

export type Request =
  | { send: 'create' | 'apply'; document: { metadata: { name: string }; spec } }
  | { send: 'roll' | 'drill' | 'defrag' | 'stop' | 'start' }
  | { send: 'rotate'; body: { keys: string[] } | { complete: true } }
  | { send: 'sweep'; sick?: string; maintains?: boolean }
  | { send: 'restore'; backup: Backup; body?: { at: string } }
  | { send: 'delete'; purge: boolean };

/** The route that each request takes. A sweep starts a repair by itself, if one is due. */
export const ROUTES = {
  create: ['POST', '/clusters'],
  apply: ['PUT', '/clusters/{name}'],
  roll: ['POST', '/clusters/{name}/roll'],
  drill: ['POST', '/clusters/{name}/drill'],
  defrag: ['POST', '/clusters/{name}/defrag'],
  rotate: ['POST', '/clusters/{name}/rotate'],
  stop: ['POST', '/clusters/{name}/stop'],
  start: ['POST', '/clusters/{name}/start'],
  restore: ['POST', '/clusters/{name}/restore'],
  delete: ['DELETE', '/clusters/{name}'],
} as const;

async function sweep(site: Site, name: string) {
  const newest = async () => (await site.ask('GET', `/clusters/${name}/operations?limit=1`)).body.items?.[0];
  const before = await newest();
  await site.sweep();
  const after = await newest();
  return after?.id === before?.id ? { refusal: 'The sweep started nothing.' } : { operation: after };
}

/** Gives the operation that the request started, or why there is none. */
export async function send(site: Site, name: string, request: Request): Promise<{ operation?; refusal?: string }> {
  if (request.send === 'sweep') return sweep(site, name);
  const [method, path] = ROUTES[request.send];
  const query = 'purge' in request && request.purge ? '?purge=true' : '';
  const options = method === 'POST' ? { backup: 'backup' in request ? request.backup.id : undefined } : undefined;
  const body = 'document' in request ? request.document : 'body' in request ? request.body : options;
  const reply = await site.ask(method, path.replace('{name}', name) + query, body);
  return reply.status === 202
    ? { operation: reply.body }
    : { refusal: `${reply.status} ${JSON.stringify(reply.body)}` };
}

/** Gives the backup's id, or nothing if the cluster cannot take one now. */
export async function takeBackup(site: Site, name: string): Promise<string | undefined> {
  const { status, body } = await site.ask('POST', `/clusters/${name}/backups`);
  if (status !== 202) return undefined;
  const command = await poll(async () => {
    const now = (await site.ask('GET', `/clusters/${name}/commands/${body.id}`)).body;
    return now.status !== 'running' && now;
  }, 30_000);
  return command?.backup?.id;
}
