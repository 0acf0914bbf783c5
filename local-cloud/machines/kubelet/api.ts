// A small client of the Kubernetes API, from a kubeconfig.
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { isIP } from 'node:net';
import { text } from 'node:stream/consumers';
import { parse } from 'yaml';

export interface Access {
  server: string;
  /** The name in the server's certificate, if not the URL's. */
  servername?: string;
  ca: string;
  token?: string;
  cert?: string;
  key?: string;
}

const TIMEOUT_MS = 8_000;

export function readKubeconfig(path: string): Access {
  return accessIn(readFileSync(path, 'utf8'));
}

export function accessIn(kubeconfig: string): Access {
  const { clusters, users } = parse(kubeconfig);
  const fields: Record<string, string | undefined> = { ...clusters[0].cluster, ...users[0].user };
  const pem = (name: string): string | undefined => {
    const data = fields[`${name}-data`];
    const file = fields[name];
    return data ? Buffer.from(data, 'base64').toString() : file && readFileSync(file, 'utf8');
  };
  const { server = '', token } = fields;
  return {
    server,
    token,
    ca: pem('certificate-authority') ?? '',
    cert: pem('client-certificate'),
    key: pem('client-key'),
  };
}

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Gives `undefined` where the API answers with one of these statuses. */
export async function unlessStatus<Value>(call: Promise<Value>, ...statuses: number[]): Promise<Value | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof ApiError && statuses.includes(error.status)) return undefined;
    throw error;
  }
}

export class Api {
  private readonly agent = new Agent({ keepAlive: true });
  /** The server's name may have several addresses. One that gave no answer makes way for the next. */
  private failures = 0;

  constructor(readonly access: Access) {}

  async call<Reply>(method: string, path: string, body?: unknown): Promise<Reply> {
    const response = await this.open(method, path, body, TIMEOUT_MS);
    const answer = await text(response);
    const status = response.statusCode ?? 0;
    if (status >= 300) throw new ApiError(status, `${method} ${path}: ${status} ${answer.slice(0, 400)}`);
    return JSON.parse(answer);
  }

  /** Returns when a list (whose path has a query) has changed since that version, or after some seconds. */
  async changed(path: string, resourceVersion: string, seconds: number): Promise<void> {
    const query = `watch=true&resourceVersion=${resourceVersion}&timeoutSeconds=${seconds}`;
    const response = await this.open('GET', `${path}&${query}`, undefined, seconds * 1000 + TIMEOUT_MS);
    for await (const _ of response) break;
  }

  private async open(method: string, path: string, body: unknown, timeout: number): Promise<IncomingMessage> {
    const { server, token, ...tls } = this.access;
    const { hostname, port } = new URL(server);
    const addresses = await lookup(hostname, { all: true, family: 4 });
    const failures = this.failures;
    const sent = request({
      ...tls,
      agent: this.agent,
      host: addresses[failures % addresses.length]?.address,
      servername: tls.servername ?? (isIP(hostname) ? undefined : hostname),
      port,
      method,
      path,
      signal: AbortSignal.timeout(timeout),
      headers: {
        'user-agent': 'slipway-stand-in-kubelet',
        'content-type': method === 'PATCH' ? 'application/strategic-merge-patch+json' : 'application/json',
        ...(token && { authorization: `Bearer ${token}` }),
        // Node.js would send a DELETE's body with no length.
        'content-length': Buffer.byteLength(JSON.stringify(body) ?? ''),
      },
    });
    sent.on('error', () => {
      this.failures = failures + 1;
    });
    const [response] = await once(sent.end(JSON.stringify(body)), 'response');
    return response;
  }
}
