// Previewing, starting, reading and cancelling a rollout.
import { isDeepStrictEqual } from 'node:util';
import type { Permission } from '../../aws/permission';
import { describeExecution, hasEnded, onExecutions } from '../../aws/sfn';
import { type Cause, messageOf, Refusal } from '../../failure';
import { ageInSeconds } from '../../inspect/machines/reports';
import { newerPermissions, Releases } from '../../inspect/preflight/newer';
import { healthOf } from '../../inspect/record/health';
import { few, shortened } from '../../phrases';
import { chunks } from '../../resources/shared/pages';
import { sha256 } from '../../sha256';
import { selects } from '../../spec/selector';
import { isExactVersion } from '../../spec/versions';
import { isAllowed, type StackSettings } from '../../stack-settings';
import { allEntries, getClusters } from '../../store/table/clusters';
import { type Caller, SCHEMA_VERSION } from '../../store/table/records';
import * as table from '../../store/table/rollouts';
import { onTable } from '../../store/table/table';
import { starts } from '../lifecycle/executions';
import { newId } from '../lifecycle/start';
import { rolloutExecutionArn, startRolloutExecution } from './executions';
import { progressOf } from './turn';
import { verdictOn } from './verdict';

/** Step Functions may not show an execution at once, and whoever recorded it may still be trying to start it. */
const START_SECONDS = 300;

export interface Preview {
  /** What would become of each cluster if its turn came now. */
  turns: table.Turn[];
  target: table.RolloutTarget;
  problems: string[];
  /** Moves when other clusters are chosen, or one changes its wave. */
  etag: string;
}

export interface Rollout {
  record: table.RolloutRecord;
  turns: table.Turn[];
}

/** A version that the stack does not run is left as it is, for each cluster to refuse. */
async function exactOf(version: string | undefined, releases: Releases): Promise<string | undefined> {
  if (!version || isExactVersion(version)) return version;
  const newest = await releases.patch(version).catch((error: unknown) => {
    const message = `The newest patch of ${version} could not be read from dl.k8s.io: ${messageOf(error)}`;
    throw new Refusal(409, 'RolloutRefused', message, 'Try again, or give an exact version.');
  });
  return newest ?? version;
}

export async function previewRollout(request: table.RolloutRequest): Promise<Preview> {
  const names = (await allEntries()).map(({ name }) => name).filter((name) => isAllowed([request.names], name));
  const releases = new Releases();
  const target = {
    kubernetesVersion: await exactOf(request.kubernetesVersion, releases),
    images: request.updateImage ? releases.images : undefined,
  };
  const turns: table.Turn[] = [];
  for (const some of chunks(names, 100)) {
    for (const record of await getClusters(some)) {
      const wave = request.waves.findIndex((selector) => selects(selector, record.labels)) + 1;
      if (wave === 0) continue;
      const { status, detail, spec, resumes } = await verdictOn(record, target, releases);
      const { state, summary } = healthOf(record);
      const isInvalid = state === 'invalid' && !resumes && (spec || status === 'current');
      const expected = isInvalid ? { status: 'invalid' as const, detail: summary } : { status, detail };
      turns.push({ name: record.name, clusterId: record.id, wave, ...expected });
    }
  }
  turns.sort((a, b) => a.wave - b.wave);
  const empty = request.waves.filter((_, index) => !turns.some(({ wave }) => wave === index + 1));
  const problems = [
    ...empty.map((selector) => `the wave ${selector} has no cluster that an earlier wave does not have`),
    ...turns.filter(({ status }) => status === 'failed').map(({ name, detail }) => `${name}: ${detail}`),
  ];
  return {
    turns,
    target,
    problems,
    etag: sha256(JSON.stringify(turns.map(({ clusterId, wave }) => [clusterId, wave]))).slice(0, 32),
  };
}

/** A stop, a time-out or a step that keeps failing ends the execution without a word in the table. */
export async function reconciled(record: table.RolloutRecord): Promise<table.RolloutRecord> {
  if (record.status !== 'running') return record;
  const state = await describeExecution(rolloutExecutionArn(record));
  if (state ? !hasEnded(state.status) : ageInSeconds(record.execution.since) < START_SECONDS) return record;
  // It may have ended well, or gone on in a new execution, since the record was read.
  const now = (await table.getRollout(record.id)) ?? record;
  if (now.status !== 'running' || now.execution.number !== record.execution.number) return now;
  const how = state
    ? `ended as ${state.status}${state.cause ? `: ${shortened(state.cause, 500)}` : ''}`
    : 'was never started';
  const error: Cause = {
    code: state?.status === 'ABORTED' ? 'Stopped' : 'ExecutionFailed',
    message: `Its execution ${how}`,
    hint: 'Start the same rollout again: it goes on with the clusters that are left.',
  };
  return { ...now, ...(await table.endRollout(record.id, 'halted', error)) };
}

async function requireRollout(id: string, names?: string): Promise<table.RolloutRecord> {
  const record = await table.getRollout(id);
  if (record && (names === undefined || names === record.request.names)) return reconciled(record);
  const which = names === undefined ? '' : ` of the clusters ${names}`;
  throw new Refusal(404, 'NoSuchRollout', `There is no rollout ${id}${which}.`, 'See `slipway rollout list`.');
}

async function withTurns(record: table.RolloutRecord): Promise<Rollout> {
  const turns = await table.listTurns(record.id, record.request.waves.length);
  // The updates that it had started went on, and nothing has recorded their ends.
  for (const turn of record.status === 'running' ? [] : turns)
    if (turn.status === 'running') Object.assign(turn, await progressOf(record, turn));
  return { record, turns };
}

export const readRollout = async (id: string): Promise<Rollout> => withTurns(await requireRollout(id));

async function runningAlready(request: table.RolloutRequest): Promise<table.RolloutRecord | undefined> {
  const asStored = JSON.parse(JSON.stringify(request));
  const { items } = await table.listRollouts({ limit: 100 });
  const same = items.find((each) => each.status === 'running' && isDeepStrictEqual(each.request, asStored));
  return same && (await reconciled(same)).status === 'running' ? same : undefined;
}

async function recordNew(
  request: table.RolloutRequest,
  caller: Caller,
  ifMatch?: string,
): Promise<table.RolloutRecord> {
  const { turns, target, problems, etag } = await previewRollout(request);
  if (problems.length > 0)
    throw new Refusal(409, 'RolloutRefused', `The rollout cannot start: ${few(problems, 5)}.`, 'Nothing was changed.');
  if (ifMatch !== undefined && ifMatch !== etag) {
    const message = 'The waves have other clusters now than in that preview.';
    throw new Refusal(412, 'PreconditionFailed', message, 'Nothing was changed. Run the command again.');
  }
  const startedAt = new Date().toISOString();
  const record: table.RolloutRecord = {
    schemaVersion: SCHEMA_VERSION,
    id: newId(startedAt),
    status: 'running',
    request,
    target,
    requestedBy: caller,
    startedAt,
    wave: 1,
    execution: { number: 1, since: startedAt },
  };
  await table.addRollout(
    record,
    turns.map(({ name, clusterId, wave }) => ({ name, clusterId, wave, status: 'waiting' })),
  );
  return record;
}

/** The same request again gives the rollout that is still running. Each cluster is judged anew when its turn comes. */
export async function startRollout(request: table.RolloutRequest, caller: Caller, ifMatch?: string): Promise<Rollout> {
  const record = (await runningAlready(request)) ?? (await recordNew(request, caller, ifMatch));
  await startRolloutExecution(record.id, record.execution.number);
  return withTurns(record);
}

/** It starts no further update, and leaves those that have begun to finish. One that has ended stays as it is. */
export async function cancelRollout(id: string, names: string, { arn }: Caller): Promise<Rollout> {
  await requireRollout(id, names);
  const error: Cause = {
    code: 'Cancelled',
    message: `It was cancelled by ${arn}`,
    hint: 'Updates that had begun go on. Started again, it goes on with the other clusters.',
  };
  await table.endRollout(id, 'cancelled', error);
  return readRollout(id);
}

export function rolloutRequestPermissions(stack: StackSettings): Permission[] {
  return [
    onTable(stack, 'BatchGetItem', 'BatchWriteItem', 'GetItem', 'PutItem', 'Query', 'UpdateItem'),
    starts(stack, 'rollout'),
    onExecutions(stack, 'DescribeExecution', 'rollout'),
    ...newerPermissions(stack),
  ];
}
