// Where a caller polls what a 202 has started.
import type { APIGatewayProxyEvent } from 'aws-lambda';
import { type Contract, contracts } from './contracts';
import { type RouteName, routes } from './routes';

const POLLED: RouteName[] = ['getOperation', 'getCommand', 'getRollout', 'getSweep'];

/** The API's URL as the caller wrote it: with the stage's name, or with a custom domain's base path. */
function baseUrl({ headers, resource, requestContext: { domainName, path } }: APIGatewayProxyEvent): string {
  const segments = path.replace(/\/$/, '').split('/');
  const base = segments.slice(0, segments.length - resource.split('/').length + 1).join('/');
  return `${headers?.['X-Forwarded-Proto'] ?? 'https'}://${domainName}${base}`;
}

export function locationOf(
  event: APIGatewayProxyEvent,
  { answer }: Contract,
  started: { id: string; cluster?: string },
): string {
  const route = POLLED.find((name) => contracts[name].answer === answer);
  if (!route) throw new Error(`No route reads what ${event.resource} starts.`);
  const name = started.cluster ?? event.pathParameters?.name ?? '';
  return baseUrl(event) + routes[route].path.replace('{name}', name).replace('{id}', encodeURIComponent(started.id));
}
