// What the sweep does for one cluster.

import { Refusal } from '../../failure';
import { goneInstances, isHeld } from '../../inspect/machines/instances';
import { ageInSeconds } from '../../inspect/machines/reports';
import type { Releases } from '../../inspect/preflight/newer';
import { isRestorePending } from '../../inspect/record/restore';
import { isExpired } from '../../inspect/record/safeguards';
import { isAsleep } from '../../inspect/record/sleep';
import { needsThoroughCheck, validateCluster } from '../../inspect/validation';
import { log } from '../../log';
import { keys, replaysPrefix } from '../../protocol/layout';
import type { Group } from '../../resources/compute/instances';
import { readContextOf } from '../../resources/shared/blueprint';
import { heldFolder } from '../../stages/shared/held-backup';
import { updateIdleCluster } from '../../store/table/clusters';
import { listOperations } from '../../store/table/operations';
import type { ClusterRecord, OperationKind, Validation } from '../../store/table/records';
import { releaseLaunch } from '../lifecycle/held-launch';
import { reconcileLease } from '../lifecycle/reconcile';
import { startRetiring } from '../lifecycle/retire';
import type { Requester } from '../lifecycle/start';
import { storeCheck } from '../lifecycle/store-check';
import { deleteCluster, startOperation, startUnlessChanged, undoRestore } from '../requests';
import { type Watch, watchMachines } from './auto-repair';
import { maintenanceDue } from './maintenance';
import { followSchedule } from './schedule';

const COMMAND_LIFETIME_SECONDS = 86_400;
/** Between two deletes or repairs that the sweep starts on one cluster, if the first did not help. */
const RETRY_SECONDS = 3_600;

export interface Turn {
  /** The sweep's execution, which is recorded as having asked for what it starts. */
  execution: string;
  groups: Promise<Group[]>;
  releases: Releases;
  /** Whether every resource is looked at this time. */
  thorough: boolean;
}

/** The same in every sweep of one hour, so that what it names is started once in that hour. */
const hour = (): number => Math.floor(Date.now() / 1000 / RETRY_SECONDS);

const requesterOf = ({ execution }: Turn): Requester => ({ caller: { arn: execution }, starter: 'slipway' });

async function unlessRefused(request: Promise<unknown>): Promise<void> {
  await request.catch((error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
  });
}

async function retireLeavers(record: ClusterRecord, { failures, nodes }: Validation, turn: Turn): Promise<void> {
  const groups = (await turn.groups.catch(() => [])).filter(({ clusterId }) => clusterId === record.id);
  const held = groups.flatMap(({ instances }) => instances.filter(isHeld).map(({ id }) => id));
  const stranded = failures
    .filter(({ kind }) => kind === 'StrandedNode')
    .flatMap(({ name }) => nodes.find((node) => node.name === name)?.instanceId ?? []);
  for (const id of held) await startRetiring(record, id, 'leaving');
  // Retiring drains, so a listing of groups that lags or is short must not be enough to start it.
  const gone = await goneInstances(stranded.filter((id) => !held.includes(id)));
  for (const id of gone) await startRetiring(record, id, `swept-${hour()}`);
}

/** Commands, and the copies of a backup and its changes that a restore left behind. */
async function removeOldObjects(record: ClusterRecord): Promise<void> {
  const { bucket } = readContextOf(record);
  const folders = [keys.commandRequest(record.id, ''), keys.commandResult(record.id, '')].map((key) =>
    key.replace(/\.json$/, ''),
  );
  const held = [heldFolder(record.id), ...(isRestorePending(record) ? [] : [replaysPrefix(record.id)])];
  const listed = (await Promise.all([...folders, ...held].map((folder) => bucket.list(folder)))).flat();
  const old = listed.filter(({ modifiedAt }) => ageInSeconds(modifiedAt.toISOString()) > COMMAND_LIFETIME_SECONDS);
  await bucket.remove(old.map(({ key }) => key));
}

async function validateAndAct(record: ClusterRecord, turn: Turn): Promise<Validation> {
  const last = record.validation;
  // Known drift is looked at every time, so that its mending shows at once.
  const thorough = turn.thorough || (last?.failures.some(needsThoroughCheck) ?? false);
  const validate = (cluster: ClusterRecord): Promise<Validation> =>
    validateCluster(cluster, { groups: turn.groups, drift: thorough });
  const first = await validate(record);
  const { fields, repair } = await watchMachines(record, first, turn.groups).catch((cause): Watch => {
    log.warn('The machines could not be judged for auto repair', { cluster: record.name, cause });
    return {};
  });
  // A machine that auto repair had chosen awaits replacement only until it is seen to have recovered.
  const mayHaveRecovered = fields && !repair && first.failures.some(({ kind }) => kind === 'Pending');
  const validation = mayHaveRecovered ? await validate({ ...record, ...fields }) : first;
  const settled = record.phase === 'ready' || record.phase === 'degraded';
  if (fields && !(await updateIdleCluster(record, fields))) return validation;
  if (!(await storeCheck(record, validation, { thorough, yields: true }))) return validation;

  await retireLeavers(record, validation, turn);
  const drift = validation.failures.filter(({ kind }) => kind === 'Drift');
  const mendsDrift = settled && record.spec.lifecycle.drift === 'repair' && drift.length > 0;
  if (repair) {
    await unlessRefused(
      startUnlessChanged(record, requesterOf(turn), {
        kind: 'auto-repair',
        options: { node: repair.node },
        reason: repair.reason,
      }),
    );
  } else if (mendsDrift && (await mayRetry(record, 'repair'))) {
    await unlessRefused(startOperation(record.name, 'repair', requesterOf(turn)));
  } else {
    const maintenance = await maintenanceDue(record, validation, turn.releases);
    if (maintenance) await unlessRefused(startUnlessChanged(record, requesterOf(turn), maintenance));
  }
  if (thorough) await removeOldObjects(record);
  return validation;
}

async function mayRetry({ name }: ClusterRecord, kind: OperationKind): Promise<boolean> {
  const [last] = (await listOperations(name, { limit: 1 })).items;
  return (
    last?.kind !== kind || last.status === 'succeeded' || ageInSeconds(last.endedAt ?? last.startedAt) > RETRY_SECONDS
  );
}

/** Gives the new validation, or nothing for a cluster that is busy, stopped, leaving, or was never ready. */
export async function sweepCluster(record: ClusterRecord, turn: Turn): Promise<Validation | undefined> {
  const running = await reconcileLease(record);
  // An update that lifts the ttl counts from its request, and not only once it has passed preflight.
  const expired = isExpired(record) && isExpired({ ...record, spec: running?.spec ?? record.spec });
  if (expired && !(running && record.doomed) && (await mayRetry(record, 'delete'))) {
    const still = (now: ClusterRecord): boolean => now.id === record.id && isExpired(now);
    await unlessRefused(deleteCluster(record.name, requesterOf(turn), {}, still));
    return undefined;
  }
  if (record.leaseHolder || record.doomed || !record.readyAt) return undefined;
  if ((await followSchedule(record, requesterOf(turn))) || isAsleep(record)) return undefined;
  if (await releaseLaunch(record)) await updateIdleCluster(record, { launchHeld: undefined });
  const restoring = record.stoppedForRestore || isRestorePending(record);
  if (restoring && (await mayRetry(record, 'repair')) && (await undoRestore(record.name, { arn: turn.execution })))
    return undefined;
  return validateAndAct(record, turn);
}
