// The part of a REST API with Lambda proxy integrations that moto leaves out: the call from the route to the function.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { APIGatewayProxyResult } from 'aws-lambda';
import type { Reply } from '../endpoint/reply';
import type { Functions } from '../lambda/functions';
import { ACCOUNT_ID } from '../moto';
import { type DeployedApi, type Match, matchRoute } from './api-routes';
import { json, type Serve } from './http';

export const CALLER_HEADER = 'x-slipway-caller';
export const DEFAULT_CALLER = `arn:aws:iam::${ACCOUNT_ID}:user/local`;

// API Gateway guide, "Quotas".
const MAX_BODY_BYTES = 10 * 2 ** 20;

function problem(status: number, title: string, detail: string): Reply {
  return json(status, { title, detail }, 'application/problem+json');
}

/** No signature is checked. A test names its caller in a header, or signs with an access key that is an ARN. */
function callerOf({ headers }: IncomingMessage): string {
  const signer = /Credential=(arn:\S+?)\/\d{8}\//.exec(headers.authorization ?? '')?.[1];
  return headers[CALLER_HEADER]?.toString() ?? signer ?? DEFAULT_CALLER;
}

function orNull<Value>(entries: Iterable<[string, Value]>): Record<string, Value> | null {
  const found = Object.fromEntries(entries);
  return Object.keys(found).length > 0 ? found : null;
}

/** Header names keep the case in which they were sent. */
function headersOf({ rawHeaders }: IncomingMessage): [string, string][] {
  const sent = rawHeaders.flatMap((name, index): [string, string][] =>
    index % 2 === 0 ? [[name, rawHeaders[index + 1] ?? '']] : [],
  );
  return [...sent, ['X-Forwarded-Proto', 'http']];
}

function eventOf(
  api: DeployedApi,
  stage: string,
  match: Match,
  url: URL,
  request: IncomingMessage,
  body: Buffer,
): object {
  const { route, parameters } = match;
  const query = url.searchParams;
  const userArn = route.needsIam ? callerOf(request) : null;
  return {
    resource: route.path,
    path: url.pathname,
    httpMethod: route.method,
    headers: orNull(headersOf(request)),
    multiValueHeaders: orNull(headersOf(request).map(([name, value]) => [name, [value]])),
    queryStringParameters: orNull(query),
    multiValueQueryStringParameters: orNull([...query.keys()].map((name) => [name, query.getAll(name)])),
    pathParameters: orNull(Object.entries(parameters)),
    stageVariables: null,
    body: body.length === 0 ? null : body.toString(api.binary ? 'base64' : 'utf8'),
    isBase64Encoded: api.binary && body.length > 0,
    requestContext: {
      accountId: ACCOUNT_ID,
      apiId: api.id,
      domainName: request.headers.host,
      httpMethod: route.method,
      path: request.url?.split('?')[0],
      protocol: 'HTTP/1.1',
      requestId: randomUUID(),
      requestTimeEpoch: Date.now(),
      resourcePath: route.path,
      stage,
      identity: { userArn, accountId: userArn?.split(':')[4] ?? null, sourceIp: request.socket.remoteAddress },
    },
  };
}

function replyOf(payload: unknown): Reply | undefined {
  const { statusCode, headers, multiValueHeaders, body, isBase64Encoded } = Object(payload) as APIGatewayProxyResult;
  if (!Number.isInteger(statusCode) || typeof (body ?? '') !== 'string') return undefined;
  const all = Object.entries({ 'content-type': 'application/json', ...headers, ...multiValueHeaders });
  return {
    status: statusCode,
    headers: Object.fromEntries(all.map(([name, value]) => [name.toLowerCase(), [value].flat().map(String)])),
    body: Buffer.from(body ?? '', isBase64Encoded ? 'base64' : 'utf8'),
  };
}

/** Serves the deployed routes, with or without the stage's name before them. */
export function gateway(deployed: () => Promise<DeployedApi>, stage: string, functions: Functions): Serve {
  return async (request, body) => {
    const api = await deployed();
    const url = new URL(`http://localhost${request.url?.replace(new RegExp(`^/${stage}(?=/)`), '')}`);
    const match = matchRoute(api.routes, request.method ?? '', url.pathname);
    // That is what API Gateway says of a route that does not exist.
    if (!match) return problem(403, 'MISSING_AUTHENTICATION_TOKEN', 'Missing Authentication Token');
    if (body.length > MAX_BODY_BYTES) return problem(413, 'REQUEST_TOO_LARGE', 'Request Too Long');

    const answer = await functions.invoke(match.route.functionArn, eventOf(api, stage, match, url, request, body));
    if (answer.kind === 'refused') {
      if (answer.status === 413) return problem(413, 'REQUEST_TOO_LARGE', 'Request Too Long');
      // A throttled function shows as a failed integration in others' access logs: Stack Overflow 36363280.
      const type = answer.status === 404 ? 'API_CONFIGURATION_ERROR' : 'INTEGRATION_FAILURE';
      return problem(500, type, 'Internal server error');
    }
    const reply = answer.kind === 'returned' && replyOf(answer.payload);
    return reply || problem(502, 'DEFAULT_5XX', 'Internal server error');
  };
}
