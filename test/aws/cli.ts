// The check uses Slipway as a person does: by its CLI, and by the Kubernetes API behind the load balancer.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { parse } from 'yaml';
import { built } from '../../lib/package-root';

export const NAME = 'slipway-check';

export async function slipway(...args: string[]) {
  console.error(`\n$ slipway ${args.join(' ')}`);
  const child = spawn(process.execPath, [built('bin/slipway.js'), ...args, '--json'], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [printed, [status]] = await Promise.all([text(child.stdout), once(child, 'close')]);
  const answer = parse(printed);
  if (status === 0) return answer;
  const causes = answer?.error ? [answer.error] : (answer?.failures ?? answer?.problems ?? []);
  const said = causes.map(({ code, message }) => (code ? `${code}: ${message}` : message)).join('; ');
  throw new Error(`slipway ${args[0]} ended with status ${status}. ${said}`);
}

/** Tries until it no longer throws. */
export async function within<T>(minutes: number, attempt: () => Promise<T>): Promise<T> {
  for (const deadline = Date.now() + minutes * 60_000; ; await delay(5_000)) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Each time with a new certificate. */
export async function login() {
  const { clusters, users } = await slipway('kubeconfig', NAME, '--static');
  return { cluster: clusters[0].cluster, user: users[0].user };
}

/** A client that gives the body's text, and throws for every status but a success. */
export async function kubernetes(access?) {
  const { cluster, user } = access ?? (await login());
  const pem = (data: string) => Buffer.from(data, 'base64');
  return async (method: string, path: string, body?: object) => {
    const call = request(cluster.server + path, {
      method,
      agent: false,
      // With `fieldManager`, a PATCH of this type is a server-side apply.
      headers: { 'content-type': 'application/apply-patch+yaml' },
      servername: cluster['tls-server-name'],
      ca: pem(cluster['certificate-authority-data']),
      cert: pem(user['client-certificate-data']),
      key: pem(user['client-key-data']),
      signal: AbortSignal.timeout(60_000),
    });
    const [reply] = await once(call.end(JSON.stringify(body)), 'response');
    const answer = await text(reply);
    if (reply.statusCode < 300) return answer;
    throw new Error(`${method} ${path} answered ${reply.statusCode}: ${answer.slice(0, 500)}`);
  };
}

export type Kubernetes = Awaited<ReturnType<typeof kubernetes>>;

export function pathOf({ apiVersion, kind, metadata }) {
  const group = apiVersion === 'v1' ? 'api' : 'apis';
  return `/${group}/${apiVersion}/namespaces/default/${kind.toLowerCase()}s/${metadata.name}`;
}

/** Safe to repeat, so it waits out an API server that is just coming back. */
export async function apply(api: Kubernetes, objects: object[], query = '') {
  for (const object of objects)
    await within(2, () =>
      api('PATCH', `${pathOf(object)}?fieldManager=${NAME}&fieldValidation=Strict${query}`, object),
    );
}
