// The API over HTTPS, for work that makes a request for each object and needs each one's own answer.

import { Agent, request } from 'node:https';
import { setTimeout as delay } from 'node:timers/promises';
import { parse } from 'yaml';
import { messageOf } from '../../failure';
import type { AgentContext } from '../base/context';
import { NotReady } from '../base/errors';
import { paths } from '../base/paths';
import { ENDPOINT_URL } from './endpoint';
import { trustedCasOf } from './key-files';

const TIMEOUT_SECONDS = 40;
const CONNECTIONS = 10;
const BUSY_PAUSES_MS = [100, 400, 1_000, 2_000];

interface Status {
  message?: string;
  details?: { causes?: { reason?: string; message?: string; field?: string }[] };
}

interface Kubeconfig {
  clusters?: { cluster: Record<string, string> }[];
  users?: { user: Record<string, string> }[];
}

/** The API server's refusal, in its own words. */
export class ApiError extends Error {
  override readonly name: string = 'ApiError';

  constructor(
    readonly status: number,
    message: string,
    readonly causes: NonNullable<Status['details']>['causes'] = [],
  ) {
    super(message);
  }
}

/** It says nothing of the request: the server, or a webhook behind it, could not answer. */
export function isUnavailable(error: unknown): boolean {
  if (!(error instanceof ApiError)) return error instanceof NotReady;
  if (error.status === 500) return /failed calling webhook|conversion webhook|etcdserver|timeout/i.test(error.message);
  return [401, 429, 502, 503, 504].includes(error.status);
}

export async function ifFound<T>(reply: Promise<T>): Promise<T | undefined> {
  try {
    return await reply;
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return undefined;
    throw error;
  }
}

function refusal(status: number, text: string): ApiError {
  try {
    const { message, details } = JSON.parse(text) as Status;
    return new ApiError(status, message ?? `HTTP ${status}`, details?.causes);
  } catch {
    return new ApiError(status, `HTTP ${status}: ${text.trim().slice(0, 200)}`);
  }
}

export class KubeApi {
  private constructor(
    private readonly server: string,
    private readonly connections: Agent,
    private readonly token?: string,
  ) {}

  /** Reads the agent's kubeconfig now, since its certificate is renewed. There is no other source, and no default. */
  static async open({ files }: Pick<AgentContext, 'files'>): Promise<KubeApi> {
    const { clusters, users } = (parse((await files.textIfAny(paths.agentKubeconfig)) ?? '') ?? {}) as Kubeconfig;
    const fields = { ...clusters?.[0]?.cluster, ...users?.[0]?.user };
    const field = (name: string): string => {
      const value = fields[name];
      if (value) return value;
      throw new NotReady(`${paths.agentKubeconfig} has no ${name}`);
    };
    const pem = (name: string): Buffer => Buffer.from(field(`${name}-data`), 'base64');
    const server = field('server');
    const tls = { ca: pem('certificate-authority'), cert: pem('client-certificate'), key: pem('client-key') };
    return new KubeApi(server, new Agent({ ...tls, keepAlive: true, maxSockets: CONNECTIONS }));
  }

  static async use<T>(agent: Pick<AgentContext, 'files'>, work: (api: KubeApi) => Promise<T>): Promise<T> {
    return (await KubeApi.open(agent)).closeAfter(work);
  }

  /** The same for a verb, which the workflow sends again if the server, or a webhook behind it, could not answer. */
  static useOrWait<T>(agent: Pick<AgentContext, 'files'>, work: (api: KubeApi) => Promise<T>): Promise<T> {
    return KubeApi.use(agent, work).catch((error: unknown) => {
      throw isUnavailable(error) ? new NotReady(messageOf(error)) : error;
    });
  }

  /** For a worker, which has no kubeconfig of its own. */
  static async useToken<T>(agent: AgentContext, token: string, work: (api: KubeApi) => Promise<T>): Promise<T> {
    const connections = new Agent({ ca: await agent.files.text(trustedCasOf(agent)), keepAlive: true });
    return new KubeApi(ENDPOINT_URL, connections, token).closeAfter(work);
  }

  private async closeAfter<T>(work: (api: KubeApi) => Promise<T>): Promise<T> {
    try {
      return await work(this);
    } finally {
      this.connections.destroy();
    }
  }

  /** The server answers 429 while it fills its cache, as it does for each new kind. */
  async get<T>(path: string): Promise<T> {
    for (const pause of BUSY_PAUSES_MS) {
      try {
        return await this.send('GET', path);
      } catch (error) {
        if (!(error instanceof ApiError && error.status === 429)) throw error;
        await delay(pause);
      }
    }
    return this.send('GET', path);
  }

  async list<T>(path: string, query: Record<string, string> = {}): Promise<T[]> {
    return (await this.get<{ items: T[] }>(`${path}?${new URLSearchParams(query)}`)).items;
  }

  post<T>(path: string, body: object): Promise<T> {
    return this.send('POST', path, JSON.stringify(body));
  }

  merge<T>(path: string, patch: object): Promise<T> {
    return this.send('PATCH', path, JSON.stringify(patch), 'application/merge-patch+json');
  }

  /** Server-side apply. The server reads the text, and refuses a field that it does not know. */
  apply<T>(path: string, text: string, fieldManager: string, more: { dryRun?: 'All' } = {}): Promise<T> {
    const query = new URLSearchParams({ fieldManager, force: 'true', fieldValidation: 'Strict', ...more });
    return this.send('PATCH', `${path}?${query}`, text, 'application/apply-patch+yaml');
  }

  /** What has already gone is no error. */
  async delete(path: string, propagation: 'Background' | 'Foreground' = 'Background'): Promise<void> {
    await ifFound(this.send('DELETE', `${path}?propagationPolicy=${propagation}`));
  }

  private async send<T>(method: string, path: string, body?: string, type = 'application/json'): Promise<T> {
    const headers = {
      accept: 'application/json',
      'content-type': type,
      'user-agent': 'slipway-agent',
      ...(this.token && { authorization: `Bearer ${this.token}` }),
    };
    const options = { method, headers, agent: this.connections, timeout: TIMEOUT_SECONDS * 1000 };
    const { status, text } = await new Promise<{ status: number; text: string }>((resolve, reject) => {
      const lost = (error: Error): void => reject(new NotReady(`the API server did not answer: ${error.message}`));
      const call = request(`${this.server}${path}`, options, (reply) => {
        const chunks: Buffer[] = [];
        reply.on('data', (chunk: Buffer) => chunks.push(chunk)).on('error', lost);
        reply.on('end', () => resolve({ status: reply.statusCode ?? 0, text: Buffer.concat(chunks).toString() }));
      });
      call.on('error', lost).on('timeout', () => call.destroy(new Error(`silent for ${TIMEOUT_SECONDS} s`)));
      call.end(body);
    });
    if (status < 200 || status > 299) throw refusal(status, text);
    return JSON.parse(text) as T;
  }
}
