// Serves the page on loopback, and makes its reads with the caller's credentials, which the browser never sees.

import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { ApiError, type SlipwayClient } from '../client';
import type { ErrorCode } from '../error-codes';
import { foreignCode, messageOf } from '../failure';
import { built } from '../package-root';
import { READS, read, type Site } from './reads';

const ASSETS = {
  '/': ['index.html', 'text/html'],
  '/main.js': ['main.js', 'text/javascript'],
  '/style.css': ['style.css', 'text/css'],
  '/icon.svg': ['icon.svg', 'image/svg+xml'],
} as const;

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
    ...['base-uri', 'form-action', 'frame-ancestors', 'trusted-types'].map((directive) => `${directive} 'none'`),
    "require-trusted-types-for 'script'",
  ].join('; '),
  'cache-control': 'no-store',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

interface Reply {
  status: number;
  type: string;
  body: string | Buffer;
}

export interface Ui {
  /** With the token, in a fragment, which no request carries. */
  url: string;
  stop(): void;
}

const json = (status: number, value: unknown): Reply => ({
  status,
  type: 'application/json',
  body: JSON.stringify(value),
});
const refusal = (status: number, code: ErrorCode, message: string, hint = ''): Reply =>
  json(status, { code, message, hint });

function hasToken({ headers }: IncomingMessage, token: string): boolean {
  const [given, wanted] = [Buffer.from(headers.authorization ?? ''), Buffer.from(`Bearer ${token}`)];
  return given.length === wanted.length && timingSafeEqual(given, wanted);
}

/** Another site's name can be made to resolve to loopback, so the name is checked. The port may be a tunnel's. */
function isOwnOrigin({ headers: { host = '', origin } }: IncomingMessage): boolean {
  return /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host) && (origin === undefined || origin === `http://${host}`);
}

export async function startUi(client: SlipwayClient, site: Site, port = 0): Promise<Ui> {
  const token = randomBytes(24).toString('base64url');
  const assets = new Map<string, Reply>(
    Object.entries(ASSETS).map(([path, [file, type]]) => [
      path,
      { status: 200, type, body: readFileSync(built(`ui/${file}`)) },
    ]),
  );

  async function answer(request: IncomingMessage): Promise<Reply> {
    if (!isOwnOrigin(request)) return refusal(403, 'OtherOrigin', 'This server answers only its own page.');
    if (request.method !== 'GET') return refusal(405, 'ReadOnly', 'The page only reads.');
    const { pathname, searchParams } = new URL(request.url ?? '/', 'http://localhost');
    const asset = assets.get(pathname);
    if (asset) return asset;
    if (!hasToken(request, token)) {
      const hint = 'Open the whole address that `slipway ui` printed. Each run has a new one.';
      return refusal(401, 'NoToken', 'This address lacks the token of the running `slipway ui`.', hint);
    }
    if (pathname === '/api/site') return json(200, site);
    const name = READS.find((each) => pathname === `/api/${each}`);
    return name
      ? json(200, await read(client, name, searchParams))
      : refusal(404, 'NoSuchPage', 'There is no such page.');
  }

  const server = createServer(async (request, response) => {
    const { status, type, body } = await answer(request).catch((error: unknown) =>
      error instanceof ApiError
        ? refusal(error.status || 502, foreignCode(error.code), error.message, error.hint)
        : refusal(500, 'Unexpected', messageOf(error)),
    );
    response.writeHead(status, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/#token=${token}`,
    stop(): void {
      server.close();
      server.closeAllConnections();
    },
  };
}
