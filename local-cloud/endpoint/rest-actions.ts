import type { IncomingHttpHeaders } from 'node:http';
import type { Params } from './call';

export interface RestAction {
  action: string;
  labels: Params;
}

/** `{Label}` stands for one segment. Only the actions that Slipway, the CDK and OpenTofu use are named. */
const ROUTES: Record<string, Record<string, string>> = {
  route53: {
    'POST /hostedzone': 'CreateHostedZone',
    'GET /hostedzone': 'ListHostedZones',
    'GET /hostedzonesbyname': 'ListHostedZonesByName',
    'GET /hostedzonesbyvpc': 'ListHostedZonesByVPC',
    'GET /hostedzone/{HostedZoneId}': 'GetHostedZone',
    'DELETE /hostedzone/{HostedZoneId}': 'DeleteHostedZone',
    'POST /hostedzone/{HostedZoneId}/rrset': 'ChangeResourceRecordSets',
    'GET /hostedzone/{HostedZoneId}/rrset': 'ListResourceRecordSets',
    'POST /hostedzone/{HostedZoneId}/associatevpc': 'AssociateVPCWithHostedZone',
    'POST /hostedzone/{HostedZoneId}/disassociatevpc': 'DisassociateVPCFromHostedZone',
    'GET /change/{ChangeId}': 'GetChange',
    'GET /tags/{ResourceType}/{ResourceId}': 'ListTagsForResource',
    'POST /tags/{ResourceType}/{ResourceId}': 'ChangeTagsForResource',
    'POST /tags/{ResourceType}': 'ListTagsForResources',
  },
  lambda: {
    'POST /functions/{FunctionName}/invocations': 'Invoke',
    'GET /functions/{FunctionName}': 'GetFunction',
    'GET /functions/{FunctionName}/configuration': 'GetFunctionConfiguration',
    'GET /functions': 'ListFunctions',
    'GET /account-settings': 'GetAccountSettings',
  },
};

const PATTERNS = Object.entries(ROUTES).flatMap(([service, routes]) =>
  Object.entries(routes).map(([route, action]) => ({
    service,
    action,
    pattern: new RegExp(`^${route.replace(' ', ' /[\\d-]+').replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')}/?$`),
  })),
);

const VERBS: Params = { GET: 'Get', HEAD: 'Head', PUT: 'Put', POST: 'Post', DELETE: 'Delete' };
const S3_SETTINGS = 'acl cors encryption lifecycle location policy publicAccessBlock tagging versioning'.split(' ');

function decoded(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function s3ActionName(method: string, hasKey: boolean, query: Params, copies: boolean): string {
  if ('uploads' in query) return hasKey ? 'CreateMultipartUpload' : 'ListMultipartUploads';
  if ('uploadId' in query) {
    const names: Params = { POST: 'CompleteMultipartUpload', DELETE: 'AbortMultipartUpload', GET: 'ListParts' };
    return names[method] ?? (copies ? 'UploadPartCopy' : 'UploadPart');
  }
  if ('delete' in query) return 'DeleteObjects';
  if ('versions' in query) return 'ListObjectVersions';
  const subject = `${VERBS[method] ?? method}${hasKey ? 'Object' : 'Bucket'}`;
  const setting = S3_SETTINGS.find((name) => name in query);
  if (setting) return subject + setting.charAt(0).toUpperCase() + setting.slice(1);
  if (subject === 'GetBucket') return 'list-type' in query ? 'ListObjectsV2' : 'ListObjects';
  if (subject === 'PutBucket') return 'CreateBucket';
  return copies ? 'CopyObject' : subject;
}

function s3Action(method: string, path: string, query: Params, headers: IncomingHttpHeaders): RestAction {
  const segments = path.slice(1).split('/').map(decoded);
  const Bucket = /^(.+)\.localhost(:|$)/.exec(headers.host ?? '')?.[1] ?? segments.shift();
  if (!Bucket) return { action: 'ListBuckets', labels: {} };
  const Key = segments.join('/');
  const action = s3ActionName(method, Key !== '', query, 'x-amz-copy-source' in headers);
  return { action, labels: Key ? { Bucket, Key } : { Bucket } };
}

/** REST requests do not carry their action's name. One that is not known here is named by its method and path. */
export function restAction(
  service: string,
  method: string,
  path: string,
  query: Params,
  headers: IncomingHttpHeaders,
): RestAction {
  if (service === 's3') return s3Action(method, path, query, headers);
  const request = `${method} ${path}`;
  const route = PATTERNS.find((candidate) => candidate.service === service && candidate.pattern.test(request));
  const labels = Object.entries(route?.pattern.exec(request)?.groups ?? {});
  return {
    action: route?.action ?? request,
    labels: Object.fromEntries(labels.map(([name, value]) => [name, decoded(value)])),
  };
}
