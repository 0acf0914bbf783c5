import type { IncomingHttpHeaders } from 'node:http';

export type Protocol = 'ec2' | 'query' | 'json' | 'rest-json' | 'rest-xml';
export type Params = Record<string, string>;

/** A session's access key is its opener's, this mark and the session's id. */
export const SESSION_MARK = '~';

/** One request to AWS. */
export interface Call {
  /** The signing name: `ec2`, `elasticloadbalancing`, `autoscaling`, `states`, `route53`… */
  service: string;
  action: string;
  region: string;
  protocol: Protocol;
  /** The access key that signed the request, or opened the session that did; empty if it was not signed. */
  caller: string;
  /** The id of that session. */
  session?: string;
  /**
   * For `ec2` and `query`, the form as sent (`Filter.1.Name`). For REST, the query string and the path's labels
   * (`Bucket`, `Key`, `HostedZoneId`).
   */
  params: Params;
  /** The parsed body of a `json` call; otherwise empty. */
  json: Record<string, unknown>;
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  /** Set by a fault: the call succeeds, and what it makes then fails for this reason. */
  failsLater?: { code: string; message: string };
}

/** The fields under `prefix`, without it: `under(params, 'LaunchTemplate').Version`. */
export function under(params: Params, prefix: string): Params {
  const start = `${prefix}.`;
  const found = Object.entries(params).filter(([key]) => key.startsWith(start));
  return Object.fromEntries(found.map(([key, value]) => [key.slice(start.length), value]));
}

/** A list of strings: `list(params, 'InstanceId')`, or `list(params, 'InstanceIds.member')`. */
export function list(params: Params, prefix: string): string[] {
  const values: string[] = [];
  for (let value = params[`${prefix}.1`]; value !== undefined; value = params[`${prefix}.${values.length + 1}`]) {
    values.push(value);
  }
  return values;
}

/** A list of structures: `structures(params, 'Tags.member')` gives `[{Key, Value}]`. */
export function structures(params: Params, prefix: string): Params[] {
  const found: Params[] = [];
  for (;;) {
    const fields = under(params, `${prefix}.${found.length + 1}`);
    if (Object.keys(fields).length === 0) return found;
    found.push(fields);
  }
}

/** A form call with other parameters. `undefined` drops a parameter and all that is under it. */
export function withParams(call: Call, changes: Record<string, string | undefined>): Call {
  const params = { ...call.params };
  for (const [name, value] of Object.entries(changes)) {
    if (value !== undefined) params[name] = value;
    else for (const key of Object.keys(params)) if (key === name || key.startsWith(`${name}.`)) delete params[key];
  }
  return {
    ...call,
    action: params.Action ?? call.action,
    params,
    method: 'POST',
    url: '/',
    headers: { ...call.headers, 'content-type': 'application/x-www-form-urlencoded' },
    body: Buffer.from(new URLSearchParams(params).toString()),
  };
}

/** The tags that a create call asks for, in any of the form services' spellings. */
export function requestedTags(params: Params): Params {
  const tags = [
    ...structures(params, 'TagSpecification').flatMap((specification) => structures(specification, 'Tag')),
    ...structures(params, 'Tag'),
    ...structures(params, 'Tags.member'),
  ];
  return Object.fromEntries(tags.map((tag) => [tag.Key ?? '', tag.Value ?? '']));
}

/** The state whose function made the call, as its user agent spells it: `Machines-launched`. */
export function stateOf({ headers }: Call): string | undefined {
  return /slipway-state\/(\S+)/.exec(headers['user-agent'] ?? '')?.[1];
}
