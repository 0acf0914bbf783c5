import type { APIGatewayProxyEvent, APIGatewayProxyResult } from 'aws-lambda';
import { Refusal } from '../../failure';
import { expandSubnetIds } from '../../inspect/preflight/subnet-ids';
import { log } from '../../log';
import type { Cluster } from '../../spec/schema';
import { type Contract, contracts } from '../contracts';
import { locationOf } from '../location';
import { jsonResponse, problemResponse } from '../problem';
import { readRequest } from '../request';
import { routes } from '../routes';
import type { ClusterView } from '../schemas';
import { handlers, type Served } from '.';

function routeOf({ httpMethod, resource }: APIGatewayProxyEvent): Served {
  const names = Object.keys(handlers) as Served[];
  const found = names.find((name) => routes[name].method === httpMethod && routes[name].path === resource);
  if (found) return found;
  throw new Refusal(404, 'NoSuchRoute', `There is no route ${httpMethod} ${resource}.`, 'See the OpenAPI file.');
}

async function serve<Name extends Served>(name: Name, event: APIGatewayProxyEvent): Promise<APIGatewayProxyResult> {
  const { body }: Contract = contracts[name];
  const specs = body === 'spec' ? await import('../spec-body') : undefined;
  const request = readRequest<Name>(contracts[name], event, specs?.specOf);
  if (specs) Object.assign(request, { body: await expandSubnetIds(request.body as Cluster) });
  const answer = await handlers[name](request);
  if ('executions' in answer) log.appendKeys({ cluster: answer.cluster, operation: answer.id });
  const { status } = contracts[name];
  return jsonResponse(status, answer, {
    ...(name === 'getCluster' && { ETag: (answer as ClusterView).etag }),
    ...(status === 202 && { Location: locationOf(event, contracts[name], answer as { id: string }) }),
  });
}

/** Answers one request, and logs one line. Bodies, headers and queries are never logged. */
export async function dispatch(event: APIGatewayProxyEvent): Promise<APIGatewayProxyResult> {
  log.resetKeys();
  log.appendKeys({
    route: `${event.httpMethod} ${event.resource}`,
    cluster: event.pathParameters?.name,
    caller: event.requestContext.identity.userArn,
    requestId: event.requestContext.requestId,
  });
  let response: APIGatewayProxyResult;
  try {
    response = await serve(routeOf(event), event);
  } catch (error) {
    response = problemResponse(error);
    if (response.statusCode >= 500) log.error('The request failed', { error });
  }
  log.info('Answered', { status: response.statusCode });
  return response;
}
