import { get, type RequestOptions } from 'node:https';
import { connect } from 'node:net';

const TIMEOUT_MS = 5_000;

/** The status of a GET over TLS, or `undefined` if there was no answer. */
export function httpsStatus(options: RequestOptions): Promise<number | undefined> {
  return new Promise((resolve) => {
    get({ ...options, agent: false, signal: AbortSignal.timeout(TIMEOUT_MS) }, (response) => {
      response.resume();
      resolve(response.statusCode);
    }).on('error', () => resolve(undefined));
  });
}

export function isListening(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host, port, signal: AbortSignal.timeout(TIMEOUT_MS) }, () => {
      socket.destroy();
      resolve(true);
    }).on('error', () => resolve(false));
  });
}
