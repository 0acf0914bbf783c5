// The fixed name by which this machine reaches the API.

import { lookup } from 'node:dns/promises';
import { open } from 'node:fs/promises';
import { isIP } from 'node:net';
import { API_PORT } from '../../protocol/machine-config';
import type { AgentContext } from '../base/context';
import { ENDPOINT_NAME, paths } from '../base/paths';
import { httpsStatus } from '../base/probe';
import { trustedCasOf } from './key-files';

export const ENDPOINT_URL = `https://${ENDPOINT_NAME}:${API_PORT}`;

export async function apiStatus(
  agent: AgentContext,
  host: string,
  path: string,
  client: { cert?: string; key?: string } = {},
): Promise<number | undefined> {
  return httpsStatus({
    host,
    port: API_PORT,
    path,
    servername: ENDPOINT_NAME,
    ca: await agent.files.text(trustedCasOf(agent)),
    ...client,
  });
}

export async function isApiReady(agent: AgentContext, address: string): Promise<boolean> {
  return (await apiStatus(agent, address, '/readyz')) === 200;
}

const isOurs = (line: string): boolean => line.trim().split(/\s+/)[1] === ENDPOINT_NAME;

export function hostsWith(hosts: string, addresses: string[]): string {
  const others = hosts.split('\n').filter((line) => !isOurs(line));
  const lines = [others.join('\n').trimEnd(), ...addresses.map((address) => `${address} ${ENDPOINT_NAME}`)];
  return `${lines.join('\n').trimStart()}\n`;
}

/** Clients try the addresses in order. */
export async function pointEndpointAt({ files }: AgentContext, addresses: string[]): Promise<void> {
  const before = await files.textIfAny(paths.hosts);
  const after = hostsWith(before ?? '', addresses);
  if (before === undefined) return files.write(paths.hosts, after, 0o644);
  if (after === before) return;
  // In place, because pods mount this very file; and never emptied, because they may be reading it.
  const file = await open(files.path(paths.hosts), 'r+');
  try {
    await file.write(after, 0);
    await file.truncate(Buffer.byteLength(after));
  } finally {
    await file.close();
  }
}

async function addressesOf(endpoint: string): Promise<string[]> {
  if (isIP(endpoint)) return [endpoint];
  // A load balancer that is still coming up has no address.
  const found = await lookup(endpoint, { all: true, family: 4 }).catch(() => []);
  return found.map(({ address }) => address).sort();
}

/**
 * Puts a ready API server first and gives its address, if there is one. The one in use stays while it is ready.
 * Otherwise the quickest to answer wins, which spreads workers over the members and favours their own zone.
 */
export async function pointAtHealthy(agent: AgentContext, endpoints: string[]): Promise<string | undefined> {
  const members = endpoints.filter((endpoint) => isIP(endpoint));
  const hosts = (await agent.files.textIfAny(paths.hosts)) ?? '';
  const current = hosts.split('\n').find(isOurs)?.split(' ')[0];
  const firstReady = (addresses: string[]): Promise<string | undefined> =>
    Promise.any(addresses.map(async (each) => ((await isApiReady(agent, each)) ? each : Promise.reject()))).catch(
      () => undefined,
    );

  const ready =
    (await firstReady(members.filter((address) => address === current))) ??
    (await firstReady(members)) ??
    (await firstReady((await Promise.all(endpoints.filter((each) => !isIP(each)).map(addressesOf))).flat()));
  await pointEndpointAt(agent, [...new Set([...(ready ? [ready] : []), ...members])]);
  return ready;
}
