import { setTimeout as delay } from 'node:timers/promises';
import type { ErrorCode } from '../error-codes';
import { foreignCode } from '../failure';
import { ApiError, errorOfReply } from './errors';
import type { HttpRequest, Signer } from './signing';

/** API Gateway gives up after 29 seconds. */
const REQUEST_TIMEOUT_MS = 40_000;
/** A new account runs ten functions at once, and a burst of creates can hold them all for a while. */
const BUSY_PATIENCE_MS = 120_000;

/** Sends a request that is safe to repeat, and tries again after throttling, a server's error or no answer. */
export async function send(request: HttpRequest, sign: Signer | undefined, attempts: number): Promise<unknown> {
  const began = Date.now();
  for (let attempt = 1; ; attempt++) {
    try {
      return await sendOnce(request, sign ? await sign(request) : request.headers);
    } catch (error) {
      if (!(error instanceof ApiError && error.transient)) throw error;
      const waitsForRoom = foreignCode(error.code) === 'Busy' && Date.now() - began < BUSY_PATIENCE_MS;
      if (attempt >= attempts && !waitsForRoom) throw error;
      await delay((0.5 + Math.random() / 2) * Math.min(4_000, 150 * 2 ** attempt));
    }
  }
}

async function sendOnce({ method, url, body }: HttpRequest, headers: Record<string, string>): Promise<unknown> {
  try {
    const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
    const reply = await fetch(url, { method, headers, body, signal, redirect: 'manual' });
    const text = await reply.text();
    if (!reply.ok) throw errorOfReply(reply.status, text);
    return JSON.parse(text);
  } catch (error) {
    if (error instanceof ApiError) throw error;
    const { message, cause } = error as Error & { cause?: Error };
    const detail = `No usable answer from ${url.origin}: ${cause?.message || message}`;
    throw new ApiError({ status: 0, code: 'Unreachable' satisfies ErrorCode, detail }, { cause: error });
  }
}
