import { isDeepStrictEqual } from 'node:util';
import type { Permission } from '../aws/permission';
import { keys } from '../protocol/layout';
import { onObjects } from '../resources/identity/permissions';
import type { StackSettings } from '../stack-settings';
import { stackSettings } from '../stack-settings';
import { copyOf, copyRecord } from '../store/bucket/record-copy';
import { clearBusy, isOfCurrentExecution, liveMarks, markBusy, prepareMarks } from '../store/table/busy';
import { getCluster } from '../store/table/clusters';
import { isDeleting } from '../store/table/executions';
import { saveState, updateHeldCluster } from '../store/table/lease';
import { prepareStages, saveStage, saveTask, updateRunningOperation } from '../store/table/operations';
import type { BusyMark, ClusterRecord, OperationRecord, StageRecord, StepRecord } from '../store/table/records';
import { onTable } from '../store/table/table';
import { LeaseLost } from './errors';
import type { News, Snapshot } from './news';
import { changedTasks, newNotes, newsOf } from './news';
import { tick } from './pace';
import type { Mandate, Writes } from './run';
import { newRun } from './run';
import type { Progress } from './runner';
import { advance, INVOCATION_TIMEOUT_SECONDS } from './runner';
import type { Place } from './workflow';

// One invocation of one stage, under the operation's lease.

export type Result = Progress & News & { endsOperation?: boolean };

const BUSY_SECONDS = 2;
/** A record that keeps changing is copied again by the branch that changes it. */
const MAX_COPIES = 3;

export const enginePermissions = (stack: StackSettings): Permission[] => [
  onTable(stack, 'GetItem', 'UpdateItem'),
  onObjects(stack, 'PutObject', keys.record('*')),
];

function waitFor(mark: BusyMark | undefined): Result {
  const whose = mark ? `operation ${mark.operationId}` : 'another operation';
  return { status: 'waiting', waitSeconds: BUSY_SECONDS, waitingFor: `an earlier step of ${whose}` };
}

export async function invokeStage(place: Place, operation: OperationRecord, mandate: Mandate): Promise<Result> {
  const { name } = place.stage;
  const othersMark = (cluster: ClusterRecord): BusyMark | undefined =>
    liveMarks(cluster).find((mark) => !isOfCurrentExecution(mark, operation));
  // In this order: an operation that has its map shows that the cluster has its own.
  if (!operation.stages && !((await prepareMarks(operation)) && (await prepareStages(operation)))) {
    throw new LeaseLost(operation.id);
  }

  const record = await markBusy(operation, name, INVOCATION_TIMEOUT_SECONDS);
  if (!record) {
    const cluster = await getCluster(operation.cluster);
    if (cluster?.leaseHolder !== operation.id) throw new LeaseLost(operation.id);
    return waitFor(othersMark(cluster));
  }
  try {
    // A branch's function may come this far only after its create has begun to roll back.
    if (record.doomed && !isDeleting(operation)) throw new LeaseLost(operation.id);
    const mark = othersMark(record);
    return mark ? waitFor(mark) : await advanceAndStore(place, { record, operation }, mandate);
  } finally {
    await clearBusy(operation, name);
  }
}

async function advanceAndStore(place: Place, now: Snapshot, mandate: Mandate): Promise<Result> {
  const { record, operation } = now;
  const { name } = place.stage;
  const before = structuredClone(now);
  const startedAt = new Date();
  const stored = operation.stages?.[name];
  // Each stage has its own clock, or the waits of stages that run side by side would add up.
  operation.clock = tick(stored?.clock ?? { ...operation.clock, wait: 0 }, startedAt);
  const writes: Writes = {
    state: (key, state) => saveState(operation, key, state),
    cluster: (fields) => updateHeldCluster(operation, fields),
    operation: (fields) => updateRunningOperation(operation, fields),
    task: (key) => saveTask(operation, key),
  };
  const run = newRun(record, operation, writes, stackSettings(), mandate);
  const reports: string[] = [];
  const progress = await advance(place, run, reports);
  const result = { ...progress, ...newsOf(before, now, reports), endsOperation: place.stage.endsOperation?.(run) };

  // The request itself changed the record, and a recovered cluster must not forget that its delete had begun.
  if (operation.steps.length === 0 || !isDeepStrictEqual(record, before.record)) {
    await (place.inParallel ? copyLatestRecord(record) : copyRecord(record));
  }
  const earlier = operation.steps.find((step) => step.name === name);
  const taskKeys = changedTasks(before, now).map(([key]) => key);
  if (progress.status === 'skipped' && !earlier) return result;
  // A new execution passes through the stages that are complete.
  if (earlier?.status === 'succeeded' && isOver(progress) && taskKeys.length === 0) return result;

  const stage: StageRecord = {
    step: stepAfter(progress, earlier ?? { name, status: 'running', startedAt: startedAt.toISOString() }),
    notes: [...(stored?.notes ?? []), ...newNotes(before, now)],
    clock: { ...tick(operation.clock, new Date()), wait: progress.status === 'waiting' ? progress.waitSeconds : 0 },
    invocations: (stored?.invocations ?? 0) + 1,
  };
  if (!(await saveStage(operation, stage, taskKeys))) throw new LeaseLost(operation.id);
  return result;
}

/** Branches copy at once, and an older copy may land last. So each looks afterwards whether its own was the latest. */
async function copyLatestRecord(record: ClusterRecord): Promise<void> {
  let latest = await getCluster(record.name);
  for (let copies = 0; latest?.id === record.id && copies < MAX_COPIES; copies++) {
    const copied = latest;
    await copyRecord(copied);
    latest = await getCluster(record.name);
    if (latest && isDeepStrictEqual(copyOf(latest), copyOf(copied))) return;
  }
}

const isOver = ({ status }: Progress): boolean => status === 'done' || status === 'skipped';

function stepAfter(progress: Progress, { name, startedAt, waitingFor }: StepRecord): StepRecord {
  const endedAt = new Date().toISOString();
  if (progress.status === 'failed') return { name, status: 'failed', startedAt, endedAt, waitingFor };
  if (!('waitingFor' in progress)) return { name, status: 'succeeded', startedAt, endedAt };
  return { name, status: 'running', startedAt, waitingFor: progress.waitingFor || undefined };
}
