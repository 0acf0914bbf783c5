import { randomBytes } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { isThrottling, isTransient } from '../../aws/errors';
import { messageOf, Refusal } from '../../failure';
import { refuseIfAsleep } from '../../inspect/record/sleep';
import { log } from '../../log';
import { sha256 } from '../../sha256';
import { getLastCluster } from '../../store/table/clusters';
import { takeLease } from '../../store/table/lease';
import { getOperation, getRequest, type RequestRecord } from '../../store/table/operations';
import {
  type Caller,
  type ClusterRecord,
  type OperationKind,
  type OperationOptions,
  type OperationRecord,
  SCHEMA_VERSION,
} from '../../store/table/records';
import { KINDS } from '../kinds';
import type { Starter } from '../kinds/kind';
import { announcePhase } from './announce';
import { closeOperation } from './close';
import { nextExecution, startCurrentExecution } from './executions';

const ATTEMPTS = 8;

export interface Requester {
  caller: Caller;
  /** A user, unless it says otherwise. */
  starter?: Starter;
  /** The same key again, with the same request, gives the same operation. */
  idempotencyKey?: string;
}

export interface Intent {
  kind: OperationKind;
  options: OperationOptions;
  cluster: ClusterRecord;
  /** The table does not have that record yet. */
  isNew?: boolean;
  spec?: ClusterRecord['spec'];
  reason?: string;
  /** Stored in the cluster's record together with the lease. */
  marks?: Pick<ClusterRecord, 'scheduledUpTo' | 'maintainedWindow'>;
}

/** Judges a request against the name's last cluster: what to start, an operation that will do, or to look again. */
export type Decide = (last: ClusterRecord | undefined) => Promise<Intent | { running: OperationRecord } | 'again'>;

const hash = (value: unknown): string => sha256(JSON.stringify(value));

/** Such ids sort by time. */
export const newId = (startedAt: string): string =>
  `${startedAt.replace(/[-:.Z]/g, '').toLowerCase()}-${randomBytes(3).toString('hex')}`;

function newOperation({ kind, options, cluster, spec, isNew, reason }: Intent, caller: Caller): OperationRecord {
  const startedAt = new Date().toISOString();
  const named = { id: newId(startedAt), kind, clusterId: cluster.id, executions: [] };
  return {
    ...named,
    schemaVersion: SCHEMA_VERSION,
    cluster: cluster.name,
    status: 'running',
    options,
    spec,
    requestedBy: caller,
    reason,
    lease: cluster.leaseNumber + 1,
    phaseBefore: isNew ? undefined : cluster.phase,
    startedAt,
    executions: [nextExecution(named, KINDS[kind].workflow)],
    steps: [],
    tasks: {},
    clock: { seconds: 0, readAt: startedAt, wait: 0 },
    notes: [],
  };
}

async function replay(name: string, request: Omit<RequestRecord, 'operationId'>): Promise<OperationRecord | undefined> {
  const earlier = await getRequest(name, request.keyHash);
  if (earlier && earlier.requestHash !== request.requestHash) {
    const message = 'This Idempotency-Key was used before, for a different request.';
    throw new Refusal(409, 'IdempotencyKeyReused', message, 'Send a new key with each new request.');
  }
  const operation = earlier && (await getOperation(name, earlier.operationId));
  return operation?.status === 'running' ? launch(operation) : operation;
}

/** The operation that a request with this Idempotency-Key has started, if one has. */
export async function operationOfKey(name: string, idempotencyKey: string): Promise<OperationRecord | undefined> {
  const request = await getRequest(name, hash(idempotencyKey));
  return request && getOperation(name, request.operationId);
}

async function launch(operation: OperationRecord): Promise<OperationRecord> {
  try {
    await startCurrentExecution(operation);
    return operation;
  } catch (error) {
    log.error('The execution was not started', { error });
    // It may have started all the same. If not, the next request or sweep starts it.
    if (isThrottling(error) || isTransient(error)) return operation;
    const message = `Step Functions did not start the workflow: ${messageOf(error)}`;
    const hint = 'Check that the stack is deployed whole, then run the command again.';
    return closeOperation(operation, { status: 'failed', error: { code: 'NotStarted', message, hint } });
  }
}

/** Starts one operation on a name, however many requests race for it. `asked` is what an Idempotency-Key stands for. */
export async function beginOperation(
  name: string,
  asked: unknown,
  { caller, starter = 'user', idempotencyKey }: Requester,
  decide: Decide,
): Promise<OperationRecord> {
  const request = idempotencyKey && {
    schemaVersion: SCHEMA_VERSION,
    keyHash: hash(idempotencyKey),
    requestHash: hash(asked),
  };
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    // In this order: whoever made the cluster that is read first has stored its key by then.
    const last = await getLastCluster(name);
    const earlier = request && (await replay(name, request));
    if (earlier) return earlier;
    const intent = await decide(last);
    if (intent === 'again') continue;
    if ('running' in intent) return intent.running;

    const { cluster, isNew, options } = intent;
    const { startedBy, takesStopped, admit, phases } = KINDS[intent.kind];
    if (!startedBy.includes(starter)) throw new Error(`A ${intent.kind} cannot be started by ${starter}.`);
    if (!takesStopped) refuseIfAsleep(cluster);
    await admit?.(cluster, options);
    const phase = phases.during ?? cluster.phase;
    // Only an operation that sets a phase writes one: a sweep may have changed it since it was read.
    const changes = { ...intent.marks, ...(phases.during && { phase }), ...(phase === 'deleting' && { doomed: true }) };
    const operation = newOperation(intent, caller);
    const stored = request ? { ...request, operationId: operation.id } : undefined;
    if (await takeLease(operation, isNew ? { create: cluster } : { update: changes }, stored)) {
      // Announced first, so that listeners hear of this phase before the next.
      await announcePhase(cluster, operation.phaseBefore, phase);
      return launch(operation);
    }
    await delay(Math.random() * 20 * 2 ** attempt);
  }
  throw new Refusal(409, 'Busy', `Other requests keep changing ${name}.`, 'Try again in a moment.');
}
