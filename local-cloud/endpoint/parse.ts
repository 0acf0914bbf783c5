import type { IncomingMessage } from 'node:http';
import { type Call, type Params, SESSION_MARK } from './call';
import { restAction } from './rest-actions';

const SCOPE = /(?:^|Credential=)([^/\s]*)\/\d{8}\/([^/]+)\/([^/]+)\/aws4_request/;

function formOf(source: string): Params {
  return Object.fromEntries(new URLSearchParams(source));
}

function jsonOf(body: Buffer): Record<string, unknown> {
  try {
    return Object(JSON.parse(body.toString()));
  } catch {
    return {};
  }
}

/** Signatures are read for their scope and never checked. An unsigned request is taken to be for S3. */
export function parseCall(request: IncomingMessage, body: Buffer, homeRegion: string): Call {
  const { method = 'GET', url = '/', headers } = request;
  const path = url.split('?', 1).join('');
  const query = formOf(url.slice(path.length));
  const scope = SCOPE.exec(headers.authorization ?? query['X-Amz-Credential'] ?? '') ?? [];
  const [, accessKey = '', region = homeRegion, service = 's3'] = scope;
  const [caller = '', session] = accessKey.split(SESSION_MARK);
  const common = { service, region, caller, session, method, url, headers, body, params: query, json: {} };

  const target = headers['x-amz-target'];
  if (typeof target === 'string') {
    return { ...common, protocol: 'json', action: target.slice(target.lastIndexOf('.') + 1), json: jsonOf(body) };
  }
  if (service !== 's3' && path === '/') {
    const params = { ...query, ...formOf(body.toString()) };
    if (params.Action)
      return { ...common, protocol: service === 'ec2' ? 'ec2' : 'query', action: params.Action, params };
  }
  const { action, labels } = restAction(service, method, path, query, headers);
  const protocol = service === 's3' || service === 'route53' ? 'rest-xml' : 'rest-json';
  return { ...common, protocol, action, params: { ...query, ...labels } };
}
