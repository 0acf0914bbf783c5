// Filling a cluster's etcd through its API, as a careless controller would.
import { randomBytes } from 'node:crypto';
import type { apiOf } from './support';

type Api = Awaited<ReturnType<typeof apiOf>>;

export const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps';
export const MIB = 2 ** 20;

const large = (name: string) => ({ metadata: { name }, data: { value: randomBytes(75_000).toString('base64') } });

/** False if etcd refused it for being full. */
async function store(api: Api, method: string, path: string, body: object) {
  const reply = await api(method, path, body);
  if (reply.status < 300) return true;
  if (reply.body.includes('database space exceeded')) return false;
  throw new Error(`${method} ${path} gave ${reply.status}: ${reply.body}`);
}

export const takesWrites = (api: Api) => store(api, 'POST', CONFIG_MAPS, { metadata: { generateName: 'probe-' } });

/** Overwrites one object of 100 kB, by default until etcd is full. All but the last version is history. */
export async function churn(api: Api, times = 2000) {
  await api('POST', CONFIG_MAPS, large('churn'));
  for (let index = 0; index < times; index++) {
    if (!(await store(api, 'PUT', `${CONFIG_MAPS}/churn`, large('churn')))) return;
  }
}

/** Adds objects of 100 kB, by default until etcd is full. Gives the names of those that it took. */
export async function hoard(api: Api, prefix: string, count = 2000) {
  const names: string[] = [];
  while (names.length < count && (await store(api, 'POST', CONFIG_MAPS, large(`${prefix}-${names.length}`)))) {
    names.push(`${prefix}-${names.length}`);
  }
  return names;
}

export async function configMapNames(api: Api): Promise<string[]> {
  return JSON.parse((await api('GET', CONFIG_MAPS)).body).items.map(({ metadata }) => metadata.name);
}
