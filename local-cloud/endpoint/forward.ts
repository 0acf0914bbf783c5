import { Agent, type IncomingMessage, type OutgoingHttpHeaders, request } from 'node:http';
import { AwsError, errorCode, errorReply } from './reply';
import type { Next } from './rule';

export async function readBody(message: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of message) chunks.push(chunk);
  return Buffer.concat(chunks);
}

function endToEnd(headers: OutgoingHttpHeaders): OutgoingHttpHeaders {
  const { connection, 'keep-alive': keepAlive, 'transfer-encoding': encoding, expect, ...rest } = headers;
  return rest;
}

/** The `Host` header is kept, because moto builds the URLs in its replies from it. */
export function forwardTo(motoUrl: string): Next {
  const { hostname, port } = new URL(motoUrl);
  const agent = new Agent({ keepAlive: true });
  return async (call) => {
    const { method, url, headers, body } = call;
    const sent = { ...endToEnd(headers), 'content-length': body.length };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request({ hostname, port, method, path: url, headers: sent, agent }, resolve).on('error', reject).end(body);
    });
    const reply = {
      status: response.statusCode ?? 500,
      headers: endToEnd(response.headers),
      body: await readBody(response),
    };
    if (reply.status < 500 || errorCode(reply)) return reply;
    // moto answers with a page that no AWS client can read.
    const message = `The local cloud does not support this ${call.service}:${call.action} call: moto failed on it.`;
    return errorReply(call, new AwsError('InternalError', message, 500));
  };
}
