import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '../../lib/failure';
import type { Reply } from '../endpoint/reply';

export type Serve = (request: IncomingMessage, body: Buffer) => Promise<Reply>;

export interface Listener {
  url: string;
  port: number;
  stop(): void;
}

export function json(status: number, value: unknown, type = 'application/json'): Reply {
  return { status, headers: { 'content-type': type }, body: Buffer.from(JSON.stringify(value)) };
}

/** Serves on a free loopback port. */
export async function listen(serve: Serve): Promise<Listener> {
  const answer = async (request: IncomingMessage): Promise<Reply> => {
    // Nothing here asks for credentials, so a web page must not be able to call it.
    if (request.headers.origin) return json(403, { message: 'The local cloud takes no requests from web pages.' });
    try {
      return await serve(request, await buffer(request));
    } catch (error) {
      console.error(`The local cloud could not answer ${request.method} ${request.url}:`, error);
      return json(500, { message: messageOf(error) });
    }
  };
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const { status, headers, body } = await answer(request);
    response.writeHead(status, { ...headers, 'content-length': body.length }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return { url: `http://127.0.0.1:${port}`, port, stop: () => server.close().closeAllConnections() };
}
