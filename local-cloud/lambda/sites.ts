// No function reaches the internet. Its requests go to a stand-in, as `STAND-IN/HOST/PATH`.
import { request } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { mirrored } from '../../lib/protocol/user-data';

/** Where a custom resource's provider answers CloudFormation. */
export const RESPONSE_HOST = 'cloudformation-response.invalid';

export function fetchLocally({ SLIPWAY_LOCAL_MAKERS: makers, SLIPWAY_LOCAL_BRIDGE: bridge } = process.env): void {
  const { fetch } = globalThis;
  const standInOf = (url: string): string | undefined => (/^https:\/\/\w+\.execute-api\./.test(url) ? bridge : makers);
  globalThis.fetch = (url, options) => fetch(mirrored(String(url), standInOf(String(url))), options);
  // The CDK's provider framework answers with this.
  const requestLocally = ({ hostname, path, method, headers }: RequestOptions, answered?: () => void): unknown =>
    request(`${bridge}/${hostname}${path}`, { method, headers }, answered);
  Object.assign(https, { request: requestLocally });
}
