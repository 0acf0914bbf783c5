import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Call } from './endpoint/call';
import { CallLog } from './endpoint/call-log';
import { clientsOf, INTERNAL_CALLER } from './endpoint/clients';
import { ModelClock } from './endpoint/clock';
import { type Latency, seededDurations } from './endpoint/durations';
import { ActiveFaults, faultReply, parseFaults } from './endpoint/faults';
import { forwardTo, readBody } from './endpoint/forward';
import { Holds } from './endpoint/holds';
import { parseCall } from './endpoint/parse';
import { AwsError, errorReply, jsonReply, type Reply } from './endpoint/reply';
import { chain, type RuleContext, type RuleSet } from './endpoint/rule';
import { strictRules } from './rules';

export const FAULTS_PATH = '/_local/faults';
/** GET gives the oldest call that a `hold` fault keeps waiting, and DELETE lets it go on. */
export const HELD_PATH = '/_local/held';

export interface EndpointOptions {
  motoUrl: string;
  region: string;
  /** Default: any free port. */
  port?: number;
  latency?: Latency;
  timeScale?: number;
  seed?: number;
  lateRegistration?: boolean;
  /** Limits by quota code, from `parseQuotas`. */
  quotas?: Record<string, number>;
  /** Pages EC2's listings two at a time, to find callers that do not read to the end. */
  shortPages?: boolean;
  /** The path of the JSON Lines file to append to. */
  callLog?: string;
  /** More rules. They run after the built-in ones, next to moto. */
  rules?: RuleSet[];
  /** Kills the caller of a call that a `crash` fault struck. The connection is dropped afterwards in any case. */
  onCrash?: (call: Call) => unknown;
}

export interface Endpoint {
  url: string;
  port: number;
  context: RuleContext;
  /** Replaces the active faults and lets held calls go on, or throws and keeps them. */
  setFaults(faults: unknown): void;
  stop(): Promise<void>;
}

function send(response: ServerResponse, { status, headers, body }: Reply): void {
  const length = response.req.method === 'HEAD' ? {} : { 'content-length': body.length };
  response.writeHead(status, { ...headers, ...length }).end(body);
}

/** Serves AWS's APIs on loopback: faults first, then the rules, then moto. */
export async function serveEndpoint(options: EndpointOptions): Promise<Endpoint> {
  const {
    motoUrl,
    region,
    latency = 'none',
    seed = 1,
    quotas = {},
    shortPages = false,
    lateRegistration = false,
  } = options;
  // Clients close idle connections; if the server did, a request sent at that moment would be reset.
  const server = createServer({ keepAliveTimeout: 0, requestTimeout: 0 }).listen(options.port ?? 0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;

  const clock = new ModelClock(options.timeScale);
  const context: RuleContext = {
    region,
    latency,
    seed,
    quotas,
    shortPages,
    lateRegistration,
    clock,
    duration: seededDurations(latency, seed),
    moto: clientsOf(motoUrl, region),
    aws: clientsOf(`http://127.0.0.1:${port}`, region),
  };
  const rules = [strictRules, ...(options.rules ?? [])].flatMap((ruleSet) => ruleSet(context));
  const answer = chain(rules, forwardTo(motoUrl));
  const faults = new ActiveFaults();
  const log = options.callLog ? new CallLog(options.callLog) : undefined;
  const holds = new Holds();

  function setFaults(input: unknown): void {
    faults.replace(parseFaults(input));
    holds.releaseAll();
  }

  function putFaults(body: Buffer): Reply {
    try {
      setFaults(JSON.parse(body.toString()));
      return jsonReply({});
    } catch (error) {
      return jsonReply({ message: (error as Error).message }, 400);
    }
  }

  function broken(call: Call, error: unknown): Reply {
    if (server.listening) console.error(`The local cloud could not answer ${call.service}:${call.action}:`, error);
    return errorReply(call, new AwsError('InternalError', `The local cloud failed: ${error}`, 500));
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await readBody(request);
    if (request.method === 'PUT' && request.url === FAULTS_PATH) return send(response, putFaults(body));
    if (request.url === HELD_PATH) {
      if (request.method !== 'DELETE') return send(response, jsonReply(await holds.oldest()));
      holds.releaseOldest();
      return send(response, jsonReply({}));
    }

    const call = parseCall(request, body, region);
    const fault = faults.strike(call);
    if (fault?.when === 'hold') await holds.hold(call);
    const effect = (): Promise<Reply> => answer(call).catch((error) => broken(call, error));
    let trueReply: Reply | undefined;
    const noted = async (): Promise<Reply> => {
      trueReply = await effect();
      return trueReply;
    };
    const reply = await (fault ? faultReply(call, fault, noted) : effect());
    if (call.caller !== INTERNAL_CALLER) log?.record(call, reply, clock.now(), fault, trueReply);
    if (fault?.when !== 'crash') return send(response, reply);
    await options.onCrash?.(call);
    response.destroy();
  }

  server.on('request', (request, response) => serve(request, response).catch((error) => response.destroy(error)));
  return {
    url: `http://localhost:${port}`,
    port,
    context,
    setFaults,
    async stop() {
      clock.stop();
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
