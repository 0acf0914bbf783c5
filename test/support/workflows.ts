// Using a local cloud as a script would: over HTTP, through the deployed workflows.
import { setTimeout as delay } from 'node:timers/promises';
import { beyond, listAccount } from './account';
import type { Cloud } from './cloud';

export const specOf = (name: string, spec = {}) => ({ metadata: { name }, spec });

/** The cheapest cluster to make: no NAT gateway and one worker. */
export const SMALL = { network: { egress: 'public' }, workers: [{ name: 'default', min: 1, max: 1 }] };

export async function http(cloud: Cloud, method: string, path: string, body?: unknown, headers = {}) {
  const text = body === undefined || typeof body === 'string' ? body : JSON.stringify(body);
  const reply = await fetch(cloud.apiUrl.replace(/\/$/, '') + path, { method, body: text, headers });
  return { status: reply.status, body: JSON.parse((await reply.text()) || 'null') };
}

/** Gives the first truthy value. A poll that throws counts as not yet, until the deadline. */
export async function until<T>(poll: () => Promise<T>, seconds = 240): Promise<NonNullable<T>> {
  const began = Date.now();
  const deadline = began + seconds * 1000;
  // Polls take processor time from what they wait for, so they thin out.
  for (let problem: unknown; ; await delay(Math.min(4000, 400 + (Date.now() - began) / 12))) {
    try {
      const value = await poll();
      if (value) return value;
    } catch (error) {
      problem = error;
    }
    if (Date.now() > deadline) throw problem ?? new Error(`Still not so after ${seconds} s: ${poll}`);
  }
}

export async function operationNow(cloud: Cloud, { cluster, id }) {
  return (await http(cloud, 'GET', `/clusters/${cluster}/operations/${id}`)).body;
}

/** Follows an operation to its end, whatever that is. */
export function ended(cloud: Cloud, operation, seconds = 600) {
  return until(async () => {
    const now = await operationNow(cloud, operation);
    if (now.status === 'running')
      throw new Error(`Still running: ${JSON.stringify(now.steps.filter((step) => !step.endedAt))}`);
    return now.endedAt && now;
  }, seconds);
}

export async function start(cloud: Cloud, method: string, path: string, body?: unknown) {
  const reply = await http(cloud, method, path, body);
  if (reply.status !== 202) throw new Error(`${method} ${path} gave ${reply.status}: ${JSON.stringify(reply.body)}`);
  return reply.body;
}

/** Starts an operation, and throws unless it succeeds. */
export async function succeed(cloud: Cloud, method: string, path: string, body?: unknown) {
  const operation = await ended(cloud, await start(cloud, method, path, body));
  if (operation.status !== 'succeeded')
    throw new Error(`${operation.kind} ${operation.status}: ${JSON.stringify(operation.error)}`);
  return operation;
}

export const apply = (cloud: Cloud, name: string, spec = {}) =>
  succeed(cloud, 'PUT', `/clusters/${name}`, specOf(name, spec));
export const purge = (cloud: Cloud, name: string) => succeed(cloud, 'DELETE', `/clusters/${name}?purge=true`);
export const clusterNow = async (cloud: Cloud, name: string) => (await http(cloud, 'GET', `/clusters/${name}`)).body;
export const accountOf = (cloud: Cloud) => listAccount(cloud.awsEndpoint, cloud.region);

export async function expectAccount(cloud: Cloud, before) {
  const now = await accountOf(cloud);
  expect({ added: beyond(now, before), lost: beyond(before, now) }).toEqual({ added: {}, lost: {} });
}

/** The Auto Scaling group of this name in the spec. */
export async function groupOf(cloud: Cloud, cluster: string, group: string) {
  const Filters = [
    { Name: 'tag:slipway:cluster-name', Values: [cluster] },
    { Name: 'tag:slipway:resource', Values: [`instance-group/${group}`] },
  ];
  return (await cloud.clients.autoScaling.describeAutoScalingGroups({ Filters })).AutoScalingGroups[0];
}
