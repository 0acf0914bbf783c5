import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { setTimeout as delay } from 'node:timers/promises';
import { isThrottling, isTransient } from './errors';
import { countThrottled, userAgentSuffix } from './invocation';

const MAX_ATTEMPTS = 8;
const READ = /^(BatchGet|Describe|Get|Head|List|Query)/;

/** Only on a machine behind a proxy. `proxyEnv` needs Node.js 24.5, which machines have. */
function proxyAgents(): object {
  if (!process.env.SLIPWAY_PROXIED) return {};
  const options = { keepAlive: false, proxyEnv: process.env };
  // A tunnel lasts, but after a plain request some proxies close the connection without saying so.
  return { httpAgent: new HttpAgent(options), httpsAgent: new HttpsAgent({ ...options, keepAlive: true }) };
}

const BASE_CONFIG = {
  // The SDK would repeat a create whose reply was lost, and so make a duplicate. `retrying` decides instead.
  maxAttempts: 1,
  requestHandler: { connectionTimeout: 5_000, requestTimeout: 20_000, throwOnRequestTimeout: true, ...proxyAgents() },
};

export type ClientConfig = typeof BASE_CONFIG;
type Handler = (args: unknown) => Promise<unknown>;
type Middleware = (next: Handler, context: { commandName?: string }) => Handler;

export interface ClientOptions {
  /** Every write made through this client is safe to send twice. */
  repeatableWrites?: boolean;
}

function retrying({ repeatableWrites }: ClientOptions): Middleware {
  return (next, { commandName = '' }) =>
    async (args) => {
      const repeatable = repeatableWrites || READ.test(commandName);
      for (let attempt = 1; ; attempt++) {
        try {
          return await next(args);
        } catch (error) {
          if (isThrottling(error)) countThrottled(commandName);
          const again = isThrottling(error) || (repeatable && isTransient(error) && attempt < MAX_ATTEMPTS / 2);
          if (!again || attempt === MAX_ATTEMPTS) throw Object.assign(error as object, { call: commandName });
          await delay(Math.random() * Math.min(2_000, 50 * 2 ** attempt));
        }
      }
    };
}

const namingState: Middleware = (next) => (args) => {
  const { headers } = (args as { request: { headers: Record<string, string> } }).request;
  headers['user-agent'] += userAgentSuffix();
  return next(args);
};

/** Makes a client on first use, with time-outs and with retries that cannot duplicate a resource. */
export function lazyClient<Client extends { middlewareStack: { add: (middleware: never, options: never) => void } }>(
  create: (config: ClientConfig) => Client,
  options: ClientOptions = {},
): () => Client {
  let client: Client | undefined;
  return () => {
    if (!client) {
      client = create({ ...BASE_CONFIG });
      client.middlewareStack.add(retrying(options) as never, { step: 'initialize', name: 'slipwayRetry' } as never);
      client.middlewareStack.add(namingState as never, { step: 'finalizeRequest', name: 'slipwayState' } as never);
    }
    return client;
  };
}
