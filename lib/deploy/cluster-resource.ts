// What the `Cluster` construct's function does with CloudFormation's requests. It uses only the HTTP API.
import { setTimeout as delay } from 'node:timers/promises';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import type { ClusterView, Operation } from '../api/schemas';
import { s3 } from '../aws/s3';
import { SlipwayClient } from '../client/client';
import { ApiError } from '../client/errors';
import { foreignCode, messageOf } from '../failure';
import { sha256 } from '../sha256';
import { contentToUpload } from '../spec/certificates';
import { fileReferences } from '../spec/files';
import type { ClusterInput } from '../spec/schema';

/** CloudFormation turns every number and boolean into text, so the spec travels as JSON. */
export interface ClusterProperties {
  ApiUrl: string;
  Cluster: string;
  /** The spec's local files, as assets. */
  Files?: { Path: string; Bucket: string; Key: string }[];
  Adopt?: 'true';
}

export interface ResourceRequest {
  RequestType: 'Create' | 'Update' | 'Delete';
  RequestId: string;
  StackId: string;
  LogicalResourceId: string;
  ResourceProperties: ClusterProperties;
  /** The cluster's name, a slash and its id. */
  PhysicalResourceId?: string;
}

/** The provider framework hands what `onEvent` answers to each `isComplete`. */
export interface Begun {
  PhysicalResourceId: string;
  BeganAt: number;
  /** Absent while another operation has the cluster, and when there is nothing to do. */
  OperationId?: string;
}

export type ClusterAttribute = 'ClusterId' | 'Endpoint' | 'IssuerUrl';

interface Completion {
  IsComplete: boolean;
  Data?: Record<ClusterAttribute, string>;
}

/** CloudFormation gives up after an hour, and then says nothing of why. */
export const PATIENCE_MINUTES = 55;
/** The function's role is as new as the function, and IAM takes a moment to show its policy to API Gateway. */
const NEW_ROLE_MS = 120_000;
/** CloudFormation drops an answer of more than 4,096 bytes, and the framework adds the stack trace. */
const LONGEST_REASON = 1_500;

/** On a cluster: which resource of which stack applied it last. */
const OWNER_LABEL = 'cloudformation-resource';

const hasCode = (error: unknown, code: string): boolean =>
  error instanceof ApiError && foreignCode(error.code) === code;
const ownerOf = ({ StackId, LogicalResourceId }: ResourceRequest): string =>
  sha256(`${StackId} ${LogicalResourceId}`).slice(0, 16);

function wantedOf(request: ResourceRequest): ClusterInput {
  const { metadata, spec }: ClusterInput = JSON.parse(request.ResourceProperties.Cluster);
  return { metadata: { ...metadata, labels: { ...metadata.labels, [OWNER_LABEL]: ownerOf(request) } }, spec };
}

function clientOf({ ResourceProperties }: ResourceRequest): SlipwayClient {
  return new SlipwayClient({ apiUrl: ResourceProperties.ApiUrl, region: process.env.AWS_REGION });
}

async function findCluster(client: SlipwayClient, name: string): Promise<ClusterView | undefined> {
  for (const deadline = Date.now() + NEW_ROLE_MS; ; await delay(3_000)) {
    try {
      return await client.get(name);
    } catch (error) {
      if (hasCode(error, 'NoSuchCluster')) return undefined;
      if (!hasCode(error, 'Forbidden') || Date.now() > deadline) throw error;
    }
  }
}

async function withUploads(client: SlipwayClient, request: ResourceRequest): Promise<ClusterInput> {
  const cluster = wantedOf(request);
  for (const reference of fileReferences(cluster.spec ?? {})) {
    const file = request.ResourceProperties.Files?.find(({ Path }) => Path === reference.path);
    if (!file) continue;
    const { Body } = await s3().send(new GetObjectCommand({ Bucket: file.Bucket, Key: file.Key }));
    const content = contentToUpload(reference, Buffer.from((await Body?.transformToByteArray()) ?? []));
    reference.set(await client.upload(cluster.metadata.name, content));
  }
  return cluster;
}

/** Gives the same operation each time for one request. */
async function put(
  client: SlipwayClient,
  request: ResourceRequest,
  headers: Record<string, string> = {},
): Promise<Operation> {
  const body = await withUploads(client, request);
  return client.call('putCluster', {
    params: { name: body.metadata.name },
    body,
    headers,
    idempotencyKey: request.RequestId,
  });
}

/** A stopped cluster refuses every apply, also the one with which CloudFormation rolls back what it has refused. */
async function sleepsUnchanged(
  client: SlipwayClient,
  request: ResourceRequest,
  { name, phase, labels }: ClusterView,
): Promise<boolean> {
  if (phase !== 'stopped' || labels[OWNER_LABEL] !== ownerOf(request)) return false;
  const plan = await client.call('planCluster', { params: { name }, body: await withUploads(client, request) });
  return plan.specChanges.length === 0;
}

/** Gives the operation's id, unless the cluster is no longer this resource's. */
async function beginDelete(client: SlipwayClient, request: ResourceRequest): Promise<string | undefined> {
  const { RequestId, PhysicalResourceId = '', ResourceProperties } = request;
  const name = PhysicalResourceId.replace(/\/.*/, '');
  const found = await findCluster(client, name);
  // The name may since have gone to a cluster that is someone else's.
  if (!found || `${name}/${found.id}` !== PhysicalResourceId) return undefined;
  const owner = found.labels[OWNER_LABEL];
  if (ResourceProperties.Adopt || (owner && owner !== ownerOf(request))) {
    console.warn(`${name} is kept: it was adopted, by this resource or by another.`);
    return undefined;
  }
  if (!owner) {
    throw new Error(
      `${name} was last applied outside CloudFormation, and may have another owner by now. Run \`slipway delete ${name}\` and try again, or retain this resource.`,
    );
  }
  return (await client.call('deleteCluster', { params: { name }, idempotencyKey: RequestId })).id;
}

async function begin(request: ResourceRequest): Promise<Omit<Begun, 'BeganAt'>> {
  const client = clientOf(request);
  const { RequestType, PhysicalResourceId = '', ResourceProperties } = request;
  if (RequestType === 'Delete') return { PhysicalResourceId, OperationId: await beginDelete(client, request) };

  const { name } = wantedOf(request).metadata;
  const found = await findCluster(client, name);
  const foundId = found && `${name}/${found.id}`;
  if (foundId && ResourceProperties.Adopt) return { PhysicalResourceId: foundId };
  if (foundId === PhysicalResourceId) {
    if ((found?.labels[OWNER_LABEL] ?? ownerOf(request)) === ownerOf(request)) return { PhysicalResourceId };
    throw new Error(
      `Another resource has adopted ${name}. Skip this one in the rollback, and then remove it, or set adopt: true to take the cluster back.`,
    );
  }
  // The API refuses this if the name is taken, unless it was this same request that took it.
  const { id, clusterId } = await put(client, request, { 'if-none-match': '*' }).catch((error: unknown) => {
    if (!hasCode(error, 'NameTaken')) throw error;
    throw new Error(
      `A cluster named ${name} exists, and is not this resource's. Choose another name, or set adopt: true.`,
    );
  });
  return { PhysicalResourceId: `${name}/${clusterId}`, OperationId: id };
}

function progressOf({ id, kind, cluster, steps }: Operation): string {
  const running = steps.filter(({ endedAt }) => !endedAt).map(({ name }) => name);
  return `The ${kind} of ${cluster} (operation ${id}) is still at: ${running.join(', ')}`;
}

/** The operation that does what was asked. Text says what is in its way, and nothing that there is nothing to do. */
async function operationOf(
  client: SlipwayClient,
  request: ResourceRequest & Begun,
): Promise<Operation | string | undefined> {
  const { RequestType, OperationId: id, PhysicalResourceId } = request;
  const name = PhysicalResourceId.replace(/\/.*/, '');
  if (id) return client.call('getOperation', { params: { name, id } });
  if (RequestType === 'Delete') return undefined;
  const found = await client.get(name);
  if (`${name}/${found.id}` !== PhysicalResourceId)
    throw new Error(`${name} has been deleted, and made again by someone else.`);
  if (await sleepsUnchanged(client, request, found)) return undefined;
  return put(client, request).catch((error: unknown) => {
    if (hasCode(error, 'OperationRunning')) return messageOf(error);
    throw error;
  });
}

async function check(request: ResourceRequest & Begun): Promise<Completion> {
  const client = clientOf(request);
  const name = request.PhysicalResourceId.replace(/\/.*/, '');
  const unfinished = (state: string): Completion => {
    if (Date.now() - request.BeganAt < PATIENCE_MINUTES * 60_000) return { IsComplete: false };
    throw new Error(
      `CloudFormation cannot wait for more than an hour. ${state}. Slipway goes on, unless the rollback deletes a new cluster: see \`slipway operations ${name}\`.`,
    );
  };
  try {
    const operation = await operationOf(client, request);
    if (typeof operation === 'string') return unfinished(operation.replace(/\.$/, ''));
    if (operation?.status === 'running') return unfinished(progressOf(operation));
    if (operation && operation.status !== 'succeeded') {
      const { code, message, hint } = operation.error ?? {};
      throw new Error(
        `The ${operation.kind} of ${name} (operation ${operation.id}) ended as ${operation.status}. ${code}: ${message} ${hint}`,
      );
    }
    if (request.RequestType === 'Delete') return { IsComplete: true };
    const { id, endpoint, issuerUrl = '', validation } = await client.get(name);
    // An apply succeeds without what the cluster's agent is too old for.
    const notInForce = validation?.failures.find((each) => each.kind === 'Pending' && each.name === 'agent');
    if (notInForce) throw new Error(`${name} is not as the stack says: ${notInForce.message}.`);
    return { IsComplete: true, Data: { ClusterId: id, Endpoint: endpoint ?? '', IssuerUrl: issuerUrl } };
  } catch (error) {
    if (error instanceof ApiError && error.transient) return unfinished(`The API does not answer: ${error.message}`);
    throw error;
  }
}

/** CloudFormation shows only an error's message. */
function withReason(error: unknown): never {
  const all = error instanceof ApiError ? error.errors.map(({ path, message }) => `${path}: ${message}`) : [];
  const problems = all.filter((each) => !messageOf(error).includes(each)).map((each) => `${each}.`);
  const hint = error instanceof ApiError ? error.hint : undefined;
  const reason = Buffer.from([messageOf(error), ...problems, hint].filter(Boolean).join(' '));
  throw Object.assign(new Error(reason.subarray(0, LONGEST_REASON).toString()), { stack: '' });
}

export async function onEvent(request: ResourceRequest): Promise<Begun> {
  const BeganAt = Date.now();
  return { ...(await begin(request).catch(withReason)), BeganAt };
}

export function isComplete(request: ResourceRequest & Begun): Promise<Completion> {
  return check(request).catch(withReason);
}
