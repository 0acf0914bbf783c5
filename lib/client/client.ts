import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import type { Answer, Body, Query } from '../api/contracts';
import type { Rollout, RolloutPreview, RolloutSummary } from '../api/rollout-schema';
import { patternInPath, type RouteName, routes } from '../api/routes';
import type { Backup, ClusterView, Command, Diagnosis, Operation, Recovery, Sweep, Validation } from '../api/schemas';
import type { ErrorCode } from '../error-codes';
import { foreignCode } from '../failure';
import { sha256 } from '../sha256';
import { ApiError } from './errors';
import { type CredentialSource, defaultCredentials, regionOfUrl, type Signer, sigV4 } from './signing';
import { send } from './transport';

export interface ClientOptions {
  /** As `slipway deploy` or `slipway local up` prints it. */
  apiUrl: string;
  /** Default: the one in `apiUrl`. */
  region?: string;
  /** Default: the AWS SDK's usual chain. Only the local cloud takes `unsigned`. */
  credentials?: CredentialSource | 'unsigned';
  /** Sent with every request. */
  headers?: Record<string, string>;
  /** For each request. Default: 5. One that Lambda has no room for is repeated for two minutes in any case. */
  attempts?: number;
  /** The first pause between polls of something that is running. It grows to five times this. Default: 400. */
  pollMilliseconds?: number;
}

/** YAML or JSON text, or the object. */
export type SpecInput = string | object;

export interface Call<Name extends RouteName> {
  params?: Record<string, string>;
  query?: Query<Name>;
  body?: Body<Name, SpecInput>;
  headers?: Record<string, string>;
  /** Default: a random one, kept across this call's retries. */
  idempotencyKey?: string;
}

export interface StartOptions {
  fromBackup?: string;
  /** With `fromBackup`: a time in RFC 3339, or `latest`. */
  at?: string;
  /** A duration, or `none`. It outranks the spec's, and stays when a later spec has none. */
  ttl?: string;
  idempotencyKey?: string;
}

export type RolloutOptions = Body<'startRollout'> & {
  /** A pattern such as `ci-*`. A caller whose rights are limited to some names has to give it. Default: all. */
  names?: string;
};

/** How long a wait goes on while the API does not answer. */
const OUTAGE_MS = 60_000;
export const STATUS_WAIT_MS = 30_000;
const BACKUP_WAIT_MS = 30 * 60_000;

/** `call` reaches every route. The other methods cover what takes more than one request, and the commonest calls. */
export class SlipwayClient {
  readonly apiUrl: string;
  private readonly sign: Signer | undefined;

  constructor(private readonly options: ClientOptions) {
    this.apiUrl = options.apiUrl.replace(/\/+$/, '');
    if (options.credentials === 'unsigned') return;
    const region = options.region ?? regionOfUrl(this.apiUrl);
    if (!region) throw new Error(`Give the region of ${this.apiUrl}: requests are signed for one region.`);
    this.sign = sigV4(region, options.credentials ?? defaultCredentials());
  }

  async call<Name extends RouteName>(name: Name, call: Call<Name> = {}): Promise<Answer<Name>> {
    const { method, path } = routes[name];
    const url = new URL(this.apiUrl + path.replace(/\{(\w+)\}/g, (_, key: string) => segment(key, call.params?.[key])));
    url.search = Object.entries(call.query ?? {})
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`)
      .join('&');
    const headers = { ...this.options.headers, ...call.headers };
    if (method !== 'GET') headers['idempotency-key'] = call.idempotencyKey ?? randomUUID();
    const isText = typeof call.body === 'string';
    if (call.body !== undefined) headers['content-type'] = isText ? 'application/yaml' : 'application/json';
    const body = isText ? (call.body as string) : JSON.stringify(call.body);
    return (await send({ method, url, headers, body }, this.sign, this.options.attempts ?? 5)) as Answer<Name>;
  }

  /** Fails with 409 if the name is taken. */
  async create(
    name: string,
    spec: SpecInput,
    { fromBackup, at, ttl, idempotencyKey }: StartOptions = {},
  ): Promise<Operation> {
    const call = { query: { fromBackup, at, ttl }, body: spec, idempotencyKey };
    try {
      return await this.call('putCluster', { ...call, params: { name }, headers: { 'if-none-match': '*' } });
    } catch (error) {
      if (!(error instanceof ApiError && foreignCode(error.code) === 'ForeignBackup')) throw error;
      // That takes the route which is not limited to one name. A caller who lacks it is better told the first reason.
      return this.call('createCluster', call).catch((second: ApiError) => {
        throw foreignCode(second.code) === 'Forbidden' ? error : second;
      });
    }
  }

  /** To a backup, or to a time in RFC 3339 or `latest`. Later writes are lost. */
  restore(name: string, body: { backup?: string; at?: string }): Promise<Operation> {
    return this.call('restoreCluster', { params: { name }, body });
  }

  /** Creates, resumes or updates. With `ifMatch`, a plan's `etag`, it fails with 412 if the cluster has changed since. */
  apply(name: string, spec: SpecInput, options: Query<'putCluster'> & { ifMatch?: string } = {}): Promise<Operation> {
    const { ifMatch, ...query } = options;
    const headers = ifMatch === undefined ? undefined : { 'if-match': ifMatch };
    return this.call('putCluster', { params: { name }, query, headers, body: spec });
  }

  get(name: string, { deleted }: Query<'getCluster'> = {}): Promise<ClusterView> {
    return this.call('getCluster', { params: { name }, query: { deleted } });
  }

  delete(name: string, query: Query<'deleteCluster'> = {}): Promise<Operation> {
    return this.call('deleteCluster', { params: { name }, query });
  }

  /** `labels` is a selector, such as `env=dev`. */
  list({ deleted, labels }: Pick<Query<'listClusters'>, 'deleted' | 'labels'> = {}): Promise<ClusterView[]> {
    return allPages((nextToken) => this.call('listClusters', { query: { deleted, labels, nextToken } }));
  }

  /** Newest first. */
  operations(name: string): Promise<Operation[]> {
    return allPages((nextToken) => this.call('listOperations', { params: { name }, query: { nextToken } }));
  }

  /** Newest first. */
  backups(name: string): Promise<Backup[]> {
    return allPages((nextToken) => this.call('listBackups', { params: { name }, query: { nextToken } }));
  }

  exportTerraform(name: string, spec: SpecInput): Promise<Answer<'exportTerraform'>> {
    return this.call('exportTerraform', { params: { name }, body: spec });
  }

  /** Gives the reference by which this cluster's spec can name the file. */
  async upload(name: string, content: Uint8Array): Promise<string> {
    const params = { name, sha256: sha256(content) };
    const body = { content: Buffer.from(content).toString('base64') };
    return (await this.call('putUpload', { params, body })).reference;
  }

  /** Gives the operation once it has ended, whether it succeeded or not. */
  follow(operation: Operation, onPoll?: (operation: Operation) => void): Promise<Operation> {
    const params = { name: operation.cluster, id: operation.id };
    return this.poll(operation, async () => {
      const latest = await this.call('getOperation', { params });
      onPoll?.(latest);
      return latest;
    });
  }

  /** Asks the members for fresh status first. If they cannot answer in time, `onStale` hears why, and their last one is used. */
  async validate(
    name: string,
    onStale?: (reason: string) => void,
    withinMs: number = STATUS_WAIT_MS,
  ): Promise<Validation> {
    try {
      const command = await this.finish(name, await this.call('refreshStatus', { params: { name } }), withinMs);
      if (command.status !== 'succeeded') onStale?.(command.error?.message ?? 'No member answered in time.');
    } catch (error) {
      if (!(error instanceof ApiError) || [0, 400, 401, 404].includes(error.status)) throw error;
      onStale?.(error.message);
    }
    return this.call('getValidation', { params: { name } });
  }

  /** Takes a backup, and gives the command once it has ended or half an hour has passed. */
  async backup(name: string): Promise<Command> {
    return this.finish(name, await this.call('takeBackup', { params: { name } }), BACKUP_WAIT_MS);
  }

  /** Starts to compact and defragment etcd, which also brings a full one back. */
  defrag(name: string): Promise<Operation> {
    return this.call('defragCluster', { params: { name } });
  }

  /** Starts to trust new keys beside the old, and to move the cluster to them. */
  rotate(
    name: string,
    keys: NonNullable<Body<'rotateKeys'>['keys']>,
    { force }: { force?: boolean } = {},
  ): Promise<Operation> {
    return this.call('rotateKeys', { params: { name }, body: { keys, force } });
  }

  /** Starts to drop the old keys. */
  completeRotation(name: string, { force }: { force?: boolean } = {}): Promise<Operation> {
    return this.call('rotateKeys', { params: { name }, body: { complete: true, force } });
  }

  /** Starts to end every machine and NAT gateway. The data, the addresses and the endpoint stay. */
  stop(name: string, { force }: Body<'stopCluster'> = {}): Promise<Operation> {
    return this.call('stopCluster', { params: { name }, body: { force } });
  }

  start(name: string): Promise<Operation> {
    return this.call('startCluster', { params: { name } });
  }

  previewRollout({ names = '*', ...body }: RolloutOptions): Promise<RolloutPreview> {
    return this.call('previewRollout', { params: { name: patternInPath(names) }, body });
  }

  /** Gives the same rollout again while that is running. */
  startRollout({ names = '*', ...body }: RolloutOptions): Promise<Rollout> {
    return this.call('startRollout', { params: { name: patternInPath(names) }, body });
  }

  rollout(id: string): Promise<Rollout> {
    return this.call('getRollout', { params: { id } });
  }

  /** Newest first. */
  rollouts(): Promise<RolloutSummary[]> {
    return allPages((nextToken) => this.call('listRollouts', { query: { nextToken } }));
  }

  /** Updates that have begun go on. */
  async cancelRollout(id: string): Promise<Rollout> {
    const { names } = await this.rollout(id);
    return this.call('cancelRollout', { params: { name: patternInPath(names), id } });
  }

  /** Gives the rollout once it has ended, whether it succeeded or not. */
  followRollout(rollout: Rollout, onPoll?: (rollout: Rollout) => void): Promise<Rollout> {
    return this.poll(rollout, async () => {
      const latest = await this.rollout(rollout.id);
      onPoll?.(latest);
      return latest;
    });
  }

  /** Explains an operation, by default the newest. `archive` is a .tar.gz. */
  async diagnose(name: string, operation?: string): Promise<Omit<Diagnosis, 'archive'> & { archive: Uint8Array }> {
    const diagnosis = await this.call('diagnoseCluster', { params: { name }, body: { operation } });
    return { ...diagnosis, archive: Buffer.from(diagnosis.archive, 'base64') };
  }

  /** Runs a sweep to its end. */
  async sweep(): Promise<Sweep> {
    const started = await this.call('startSweep');
    // Step Functions may not show an execution at once.
    const shownBy = Date.now() + STATUS_WAIT_MS;
    return this.poll(started, () =>
      this.call('getSweep', { params: { id: started.id } }).catch((error: ApiError) => {
        if (error.status === 404 && Date.now() < shownBy) return started;
        throw error;
      }),
    );
  }

  /** Asks again until nothing is left, or a request recovers nothing. */
  async recover(): Promise<Recovery> {
    const part = await this.call('recoverClusters');
    if (!part.more || part.recovered.length === 0) return part;
    const rest = await this.recover();
    return { ...rest, recovered: [...part.recovered, ...rest.recovered] };
  }

  private finish(name: string, command: Command, withinMs: number): Promise<Command> {
    return this.poll(command, () => this.call('getCommand', { params: { name, id: command.id } }), withinMs);
  }

  private async poll<T extends { status: string }>(first: T, read: () => Promise<T>, withinMs = Infinity): Promise<T> {
    const deadline = Date.now() + withinMs;
    const shortest = this.options.pollMilliseconds ?? 400;
    let latest = first;
    let seenAt = Date.now();
    for (let pause = shortest; latest.status === 'running' && Date.now() < deadline; pause *= 1.2) {
      await delay(Math.min(pause, 5 * shortest));
      try {
        latest = await read();
        seenAt = Date.now();
      } catch (error) {
        if (!(error instanceof ApiError && error.transient) || Date.now() - seenAt > OUTAGE_MS) throw error;
      }
    }
    return latest;
  }
}

/** A URL would drop or climb out of an empty or dotted segment, and so reach another route. */
function segment(key: string, value = ''): string {
  if (/^\.{0,2}$/.test(value)) {
    throw new ApiError({
      status: 400,
      code: 'BadRequest' satisfies ErrorCode,
      detail: `"${value}" is not a valid ${key}.`,
    });
  }
  return encodeURIComponent(value);
}

async function allPages<Item>(
  read: (token?: string) => Promise<{ items: Item[]; nextToken?: string }>,
): Promise<Item[]> {
  const items: Item[] = [];
  let token: string | undefined;
  do {
    const page = await read(token);
    items.push(...page.items);
    token = page.nextToken;
  } while (token);
  return items;
}
