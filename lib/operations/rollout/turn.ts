// One cluster's turn in a rollout: judging it, starting its update, and seeing how that ended.
import { Refusal } from '../../failure';
import { causesFirst } from '../../health';
import type { Releases } from '../../inspect/preflight/newer';
import { countsAsInvalid, isChanging } from '../../inspect/record/health';
import { isAsleep } from '../../inspect/record/sleep';
import { validateCluster } from '../../inspect/validation';
import { shortened } from '../../phrases';
import { compareVersions } from '../../spec/versions';
import { getCluster, getClusters } from '../../store/table/clusters';
import { getOperation, listOperations } from '../../store/table/operations';
import type { ClusterRecord, OperationRecord } from '../../store/table/records';
import { getRollout, type RolloutRecord, type Turn, updateTurn } from '../../store/table/rollouts';
import { kindOf } from '../kinds';
import { reconcileLease } from '../lifecycle/reconcile';
import { beginOperation, operationOfKey } from '../lifecycle/start';
import { verdictOn } from './verdict';

const LONGEST_DETAIL = 500;

const keyOf = ({ id }: RolloutRecord): string => `rollout-${id}`;

/** Why the cluster is not valid now. It looks twice, so that one call that failed halts nothing. */
async function faultOf(record: ClusterRecord, ignored?: string): Promise<string | undefined> {
  const look = async (): Promise<string | undefined> => {
    // What an operation is changing cannot be judged, so the last check stands.
    const { failures = [] } = (isChanging(record) ? record.validation : await validateCluster(record)) ?? {};
    const [first] = causesFirst(failures.filter(({ kind }) => kind !== ignored));
    return first && shortened(first.message, LONGEST_DETAIL);
  };
  return record.doomed || isAsleep(record) ? undefined : (await look()) && look();
}

/** Marks the first as invalid that is. With `suspectsOnly`, it looks only at those that their last check found so. */
export async function checkTurns({ id }: RolloutRecord, turns: Turn[], suspectsOnly: boolean): Promise<void> {
  const records = await getClusters(turns.map(({ name }) => name));
  for (const turn of turns) {
    const record = records.find((each) => each.id === turn.clusterId);
    const detail = record && (!suspectsOnly || countsAsInvalid(record)) && (await faultOf(record));
    if (detail) return updateTurn(id, turn, { status: 'invalid', detail });
    // One that is being changed is checked once that has ended.
    if (suspectsOnly || (record && !record.doomed && isChanging(record))) continue;
    const soaked = record !== undefined && !record.doomed && !isAsleep(record);
    await updateTurn(
      id,
      turn,
      soaked ? { soaked } : { soaked, detail: 'not validated after the soak, as it did not run' },
    );
  }
}

/** Safe to repeat: the operation is tied to the rollout's key. */
async function startUpdate(
  rollout: RolloutRecord,
  turn: Turn,
  record: ClusterRecord,
  spec: ClusterRecord['spec'],
): Promise<Partial<Turn>> {
  const { id, request, requestedBy } = rollout;
  const { labels, ttlFromRequest, leaseNumber } = record;
  const options = {
    updateImage: request.updateImage,
    labels,
    ttlFromRequest,
    rollout: id,
    patch: rollout.target.kubernetesVersion,
  };
  const reason = `Wave ${turn.wave} of the rollout ${id}.`;
  try {
    const operation = await beginOperation(
      turn.name,
      id,
      { caller: requestedBy, idempotencyKey: keyOf(rollout) },
      async (now) => {
        const isWanted = (await getRollout(id))?.status === 'running';
        if (!isWanted || now?.leaseNumber !== leaseNumber)
          throw new Refusal(409, 'Changed', `${turn.name} has changed.`, '');
        return { kind: 'update', options, cluster: now, spec, reason };
      },
    );
    return { operation: operation.id };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { status: 'waiting' };
  }
}

/** An image that has been published since the rollout began. An update would take it, and no wave has tried it. */
export function untriedImage({ target }: RolloutRecord, { images }: Releases): string | undefined {
  return Object.entries(images).find(([source, id]) => id !== (target.images?.[source] ?? id))?.[1];
}

/** A stop and a start change no version and no image. */
async function lastChangeOf({ name }: ClusterRecord): Promise<string | undefined> {
  const { items } = await listOperations(name);
  return (items.find((each) => each.committed && kindOf(each).work.replacesDueMachines) ?? items.at(-1))?.endedAt;
}

async function judgeAndStart(rollout: RolloutRecord, turn: Turn, releases: Releases): Promise<Partial<Turn>> {
  const read = await getCluster(turn.name);
  // The lease may be that of an operation which has died.
  const record = read?.leaseHolder && !(await reconcileLease(read)) ? await getCluster(turn.name) : read;
  if (record?.id !== turn.clusterId) return { status: 'deleted' };
  const { status, detail, spec, resumes } = await verdictOn(record, rollout.target, releases);
  if (status !== 'current' && !spec) return { status, detail };
  if (untriedImage(rollout, releases)) return { status: 'waiting' };

  // A newer image is the remedy for one that has gone.
  const fault = resumes ? undefined : await faultOf(record, spec && rollout.request.updateImage ? 'Image' : undefined);
  if (fault) return { status: 'invalid', detail: fault };
  if (!spec) return { status, detail, changedAt: await lastChangeOf(record) };
  await updateTurn(rollout.id, turn, { status: 'running', detail });
  return startUpdate(rollout, turn, record, spec);
}

export async function takeTurn(rollout: RolloutRecord, turn: Turn, releases: Releases): Promise<void> {
  await updateTurn(rollout.id, turn, await judgeAndStart(rollout, turn, releases));
}

function endOf({ id, status, error, endedAt }: OperationRecord): Partial<Turn> {
  if (status === 'running') return { operation: id };
  if (status === 'succeeded') return { operation: id, status, changedAt: endedAt };
  return { operation: id, status: 'failed', detail: shortened(error?.message ?? status, LONGEST_DETAIL) };
}

/** Where a running turn stands. It changes nothing. One whose function died before it had started the update waits again. */
export async function progressOf(rollout: RolloutRecord, { name, operation: id }: Turn): Promise<Partial<Turn>> {
  const operation = await (id ? getOperation(name, id) : operationOfKey(name, keyOf(rollout)));
  return operation ? endOf(operation) : { status: 'waiting' };
}

function shortOf({ target }: RolloutRecord, { resolved }: ClusterRecord): string | undefined {
  const [wanted, reached] = [target.kubernetesVersion, resolved?.kubernetesVersion];
  return wanted && reached && compareVersions(reached, wanted) < 0 ? `it runs ${reached}, not ${wanted}` : undefined;
}

export async function followTurn(rollout: RolloutRecord, turn: Turn): Promise<void> {
  const progress = await progressOf(rollout, turn);
  const record = progress.status === 'succeeded' ? await getCluster(turn.name) : undefined;
  // An update that leaves its cluster degraded has succeeded all the same.
  const detail = record && (shortOf(rollout, record) ?? (countsAsInvalid(record) && (await faultOf(record))));
  if (detail) await updateTurn(rollout.id, turn, { ...progress, status: 'invalid', detail });
  else if (progress.status || !turn.operation) await updateTurn(rollout.id, turn, progress);
}
