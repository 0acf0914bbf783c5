import { randomUUID } from 'node:crypto';
import type { OutgoingHttpHeaders } from 'node:http';
import type { Call } from './call';
import { buildXml, elements, parseXml, type Xml } from './xml';

export interface Reply {
  status: number;
  headers: OutgoingHttpHeaders;
  body: Buffer;
}

/** Thrown by a rule to refuse a call; the endpoint words it in the call's protocol. */
export class AwsError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }
}

export function succeeded(reply: Reply): boolean {
  return reply.status < 300;
}

export function documentReply(document: Xml, status = 200): Reply {
  return { status, headers: { 'content-type': 'text/xml' }, body: Buffer.from(buildXml(document)) };
}

/** A success in the `ec2` or `query` protocol, with the envelope added. Lists are `{member: […]}` or `{item: […]}`. */
export function xmlReply(call: Call, result: Xml = {}): Reply {
  const content =
    call.protocol === 'ec2'
      ? { requestId: randomUUID(), ...result }
      : { [`${call.action}Result`]: result, ResponseMetadata: { RequestId: randomUUID() } };
  return documentReply({ [`${call.action}Response`]: content });
}

export function jsonReply(result: unknown, status = 200): Reply {
  const headers = { 'content-type': 'application/x-amz-json-1.1' };
  return { status, headers, body: Buffer.from(JSON.stringify(result)) };
}

export function errorReply(call: Call, { code, message, status }: AwsError): Reply {
  const error = { Code: code, Message: message };
  if (call.protocol === 'ec2') {
    return documentReply({ Response: { Errors: { Error: error }, RequestID: randomUUID() } }, status);
  }
  if (call.service === 's3') return documentReply({ Error: error }, status);
  if (call.protocol === 'query' || call.protocol === 'rest-xml') {
    const Type = status < 500 ? 'Sender' : 'Receiver';
    return documentReply({ ErrorResponse: { Error: { Type, ...error }, RequestId: randomUUID() } }, status);
  }
  const reply = jsonReply({ __type: code, message }, status);
  return { ...reply, headers: { ...reply.headers, 'x-amzn-errortype': code } };
}

/** The error code of a failed reply, in any protocol. */
export function errorCode(reply: Reply): string | undefined {
  if (succeeded(reply)) return undefined;
  const found = /<Code>([^<]+)<|"__type":\s*"(?:[^"#]*#)?([^"]+)"/.exec(reply.body.toString());
  return found?.[1] ?? found?.[2] ?? reply.headers['x-amzn-errortype']?.toString().split(':')[0];
}

function resultIn(document: Xml): Xml {
  const [name = ''] = Object.keys(document);
  const [root = {}] = elements(document, name);
  return elements(root, name.replace(/Response$/, 'Result'))[0] ?? root;
}

/** What is inside an XML reply's envelope. */
export function xmlResult(reply: Reply): Xml {
  return resultIn(parseXml(reply.body));
}

/** Lets `edit` change what is inside a successful XML reply's envelope. A failure passes untouched. */
export function editXml(reply: Reply, edit: (result: Xml) => void): Reply {
  if (!succeeded(reply)) return reply;
  const document = parseXml(reply.body);
  edit(resultIn(document));
  return { ...documentReply(document, reply.status), headers: withoutChecksum(reply.headers) };
}

/** Lets `edit` change a successful JSON reply. A failure passes untouched. */
export function editJson<Result>(reply: Reply, edit: (result: Result) => void): Reply {
  if (!succeeded(reply)) return reply;
  const result: Result = JSON.parse(reply.body.toString());
  edit(result);
  return { ...reply, headers: withoutChecksum(reply.headers), body: Buffer.from(JSON.stringify(result)) };
}

function withoutChecksum({ 'x-amz-crc32': _, ...headers }: OutgoingHttpHeaders): OutgoingHttpHeaders {
  return headers;
}
