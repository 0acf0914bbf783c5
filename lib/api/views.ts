// What callers see of the stored records.

import type { Cause } from '../failure';
import { completeHint } from '../hints';
import { etagOf } from '../inspect/record/etag';
import { healthOf, isChanging, standingValidation } from '../inspect/record/health';
import { pendingOf } from '../inspect/record/pending';
import { risksOf } from '../inspect/record/risks';
import { rotationLeft } from '../inspect/record/rotation';
import { expiryOf } from '../inspect/record/safeguards';
import { runningVersionsOf } from '../inspect/record/versions';
import { taskStatus } from '../operations/lifecycle/close';
import type { BackupManifest } from '../protocol/reports';
import { endpointsOf } from '../resources/shared/endpoints';
import { nextFiring } from '../spec/values/cron';
import type { ClusterRecord, OperationRecord } from '../store/table/records';
import type { Backup, ClusterView, Operation } from './schemas';

const CONSOLE_HOSTS: Record<string, string> = {
  'aws-cn': 'console.amazonaws.cn',
  'aws-us-gov': 'console.amazonaws-us-gov.com',
};

export function consoleUrl(executionArn: string): string {
  const [, partition = '', , region] = executionArn.split(':');
  const host = CONSOLE_HOSTS[partition] ?? `${region}.console.aws.amazon.com`;
  return `https://${host}/states/home?region=${region}#/v2/executions/details/${executionArn}`;
}

/** A rotation that waits for its second command is no fault, so health leaves it out. */
function pendingView(record: ClusterRecord): ClusterView['pending'] {
  const pending = pendingOf(record);
  const isMoot = record.doomed || record.phase === 'deleted' || isChanging(record);
  return isMoot || pending.some(({ name }) => name === 'rotation') ? pending : [...pending, ...rotationLeft(record)];
}

function costView({ cost, phase, spec }: ClusterRecord): ClusterView['cost'] {
  if (!cost) return undefined;
  const { asleepUsd, ...estimate } = cost;
  if (phase !== 'stopped' || spec.schedule?.start || asleepUsd === undefined) return estimate;
  return {
    ...estimate,
    monthlyUsd: asleepUsd,
    notes: ['This is for a month in which it stays stopped.', ...cost.notes],
  };
}

export function clusterView(record: ClusterRecord): ClusterView {
  const { rotation } = record.lifecycle;
  const { name, id, phase, createdAt, createdBy, readyAt, spec } = record;
  const { endpoint = null, loadBalancerEndpoint = null } = endpointsOf(record);
  return {
    name,
    id,
    labels: record.labels ?? {},
    phase,
    health: healthOf(record),
    risks: risksOf(record),
    endpoint,
    loadBalancerEndpoint,
    issuerUrl: record.resolved?.issuerUrl,
    kubernetesVersion: record.resolved?.kubernetesVersion,
    runningVersions: phase === 'deleted' ? [] : runningVersionsOf(record),
    etag: etagOf(record),
    createdAt,
    createdBy,
    readyAt,
    deletedAt: record.deletedAt,
    keptUntil: record.keptUntil,
    expiresAt: record.doomed ? undefined : expiryOf(record)?.toISOString(),
    operation: record.leaseHolder,
    pending: pendingView(record),
    rotation: rotation && {
      keys: rotation.keys,
      step: rotation.step,
      movedAt: rotation.movedAt,
      completedAt: rotation.completedAt,
    },
    cost: costView(record),
    validation: standingValidation(record),
    spec: { ...spec, lifecycle: { ...spec.lifecycle, ttl: spec.lifecycle.ttl ?? null } },
  };
}

export function upcomingOf({ spec: { schedule, maintenance } }: ClusterRecord): ClusterView['upcoming'] {
  const next = (line?: string, timeZone = 'UTC'): string | undefined =>
    line && nextFiring(line, timeZone, new Date())?.toISOString();
  if (!schedule && !maintenance) return undefined;
  return {
    stop: next(schedule?.stop, schedule?.timeZone),
    start: next(schedule?.start, schedule?.timeZone),
    maintenance: next(maintenance?.start, maintenance?.timeZone),
  };
}

function causeView(cause: Cause | undefined, cluster: string): Cause | undefined {
  return cause && { ...cause, hint: completeHint(cause.hint, { cluster }) };
}

export function operationSummary(record: OperationRecord): Operation {
  const { id, cluster, clusterId, kind, status, requestedBy, reason, startedAt, endedAt, steps, notes } = record;
  const error = causeView(record.error, cluster);
  const executions = record.executions.map(({ arn, status }) => ({ arn, consoleUrl: consoleUrl(arn), status }));
  return {
    id,
    cluster,
    clusterId,
    kind,
    status,
    requestedBy,
    reason,
    startedAt,
    endedAt,
    executions,
    steps,
    notes,
    error,
  };
}

export function operationView(record: OperationRecord): Operation {
  const tasks = Object.entries(record.tasks).map(([key, task]) => ({
    key,
    label: task.label,
    step: task.stage,
    status: taskStatus(task, record.status),
    after: task.after,
    startSeconds: task.startedAt,
    endSeconds: task.endedAt,
    lastLookSeconds: task.lookedAt,
    looks: task.looks,
    error: causeView(task.error, record.cluster),
    waitingFor: task.waitingFor,
  }));
  return { ...operationSummary(record), tasks: tasks.sort((a, b) => a.startSeconds - b.startSeconds) };
}

export function backupView({ id, takenAt, bytes, clusterId, kubernetesVersion, revision }: BackupManifest): Backup {
  return { id, takenAt, bytes, clusterId, kubernetesVersion, revision };
}
