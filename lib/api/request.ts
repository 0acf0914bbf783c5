// From API Gateway's event to a request whose every part has been checked.

import type { APIGatewayProxyEvent } from 'aws-lambda';
import * as z from 'zod';
import { Refusal } from '../failure';
import type { Requester } from '../operations/requests';
import { COMMAND_ID_PATTERN } from '../protocol/commands';
import { formatPath, printable } from '../spec/problems';
import { clusterNameSchema } from '../spec/sections/values';
import { LIMITS } from '../spec/values/limits';
import type { Answer, Body, Contract, Query } from './contracts';
import type { RouteName } from './routes';

export interface Request<Name extends RouteName> {
  /** Those that the route's path lacks are empty. */
  params: { name: string; id: string; sha256: string };
  query: Query<Name>;
  body: Body<Name>;
  /** By lower-case name. */
  headers: Record<string, string | undefined>;
  requester: Requester;
}

export type Handler<Name extends RouteName> = (request: Request<Name>) => Promise<Answer<Name>>;

// No parameter may hold a slash or an escape, or IAM and this code would read different paths.
const paramsSchema = z.object({
  name: clusterNameSchema.default(''),
  id: z.string().regex(new RegExp(COMMAND_ID_PATTERN), 'an id of letters, digits and hyphens').default(''),
  sha256: z
    .string()
    .regex(/^[0-9a-f]{64}$/, 'a SHA-256 in lower-case hexadecimal')
    .default(''),
});
const headersSchema = z.looseObject({ 'idempotency-key': z.string().min(1).max(255).optional() });

/** A route that takes a spec must be given the way to read one. */
export function readRequest<Name extends RouteName>(
  { name, query = z.strictObject({}), body, maxBodyBytes = LIMITS.fileBytes }: Contract,
  event: APIGatewayProxyEvent,
  specOf?: (bytes: Buffer, nameInPath: string) => unknown,
): Request<Name> {
  const arn = event.requestContext.identity.userArn;
  if (!arn) throw new Refusal(403, 'Unsigned', 'The request has no IAM identity.', 'Sign it with SigV4.');
  const params = checked(name ? paramsSchema.extend({ name }) : paramsSchema, event.pathParameters ?? {}, 'path');
  const headers = Object.fromEntries(
    Object.entries(event.headers ?? {}).map(([key, value]) => [key.toLowerCase(), value]),
  );
  const bytes = bodyBytes(event, maxBodyBytes);
  return {
    params,
    query: checked(query, event.queryStringParameters ?? {}, 'query') as Query<Name>,
    body: (body === 'spec' ? specOf?.(bytes, params.name) : body && checked(body, jsonOf(bytes), 'body')) as Body<Name>,
    headers,
    requester: { caller: { arn }, idempotencyKey: checked(headersSchema, headers, 'header')['idempotency-key'] },
  };
}

function checked<Schema extends z.ZodType>(schema: Schema, value: unknown, part: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues.slice(0, LIMITS.problems).map(({ code, path, message }) => ({
    path: formatPath(path),
    message: printable(code === 'invalid_format' && /^an? /.test(message) ? `must be ${message}` : message),
  }));
  throw new Refusal(400, 'BadRequest', `The request's ${part} is not valid.`, '', problems);
}

function bodyBytes({ body, isBase64Encoded }: APIGatewayProxyEvent, limit: number): Buffer {
  const bytes = Buffer.from(body ?? '', isBase64Encoded ? 'base64' : 'utf8');
  if (bytes.length <= limit) return bytes;
  throw new Refusal(413, 'TooLarge', `The body has ${bytes.length} bytes, and the limit is ${limit}.`, '');
}

function jsonOf(bytes: Buffer): unknown {
  try {
    return bytes.length === 0 ? {} : JSON.parse(bytes.toString());
  } catch {
    throw new Refusal(400, 'BadRequest', "The request's body is not JSON.", '');
  }
}

export function invalidSpec(problems: Refusal['problems']): Refusal {
  return new Refusal(400, 'InvalidSpec', 'The spec was refused.', '', problems);
}
