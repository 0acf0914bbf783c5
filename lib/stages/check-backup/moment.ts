// Finds the backup and the changes that restore a time, checks every piece, and holds copies out of retention's reach.

import { counted } from '../../counted';
import type { Task, TaskContext } from '../../engine/task';
import { Failure, Missing, Refusal } from '../../failure';
import { checkSnapshot, readPki } from '../../inspect/backups/check';
import { checkMomentCompatible, findMoment, type Moment } from '../../inspect/backups/moment';
import type { BackupPlace } from '../../inspect/backups/place';
import type { Tally } from '../../inspect/backups/tally';
import { addPiece, needsPiece, newTally } from '../../inspect/backups/tally';
import { replaysPrefix } from '../../protocol/layout';
import type { Pki } from '../../protocol/machine-config';
import { done, type Memo, type Outcome, pending } from '../../resources/shared/resource';
import { LATEST } from '../../spec/values/times';
import { readPiece } from '../../store/bucket/pieces';
import { holdBackup, releaseBackup } from '../shared/held-backup';

/** Of reading pieces in one poll. A day's take many. */
const POLL_MS = 20_000;

interface MomentMemo extends Memo {
  /** What `latest` was when the operation first looked. */
  at?: string;
  /** Backups' ids and pieces' keys. */
  damaged?: string[];
  tally?: Tally;
}

type Context = TaskContext<MomentMemo>;

export interface MomentRequest {
  at: string;
  place(): Promise<BackupPlace>;
  /** Chooses the keys that are held with the backup: its own, or those that the cluster had at the time. */
  keys(context: TaskContext, moment: Moment, own: Pki, atTheTime: Pki): Promise<Pki>;
}

const folderOf = ({ cluster, operation }: Context): string => `${replaysPrefix(cluster.id)}${operation.id}/`;

async function find({ memo }: Context, request: MomentRequest): Promise<Moment> {
  const look = async (): Promise<Moment> => findMoment(await request.place(), memo.at ?? request.at, memo.damaged);
  try {
    const first = await look();
    // One short listing must not make `latest` an older time.
    const second = (memo.at ?? request.at) === LATEST ? await look() : first;
    return second.at > first.at ? second : first;
  } catch (error) {
    throw error instanceof Refusal ? new Missing(error.code, error.message, error.hint) : error;
  }
}

/** Another piece may overlap it, or an earlier backup lead past it. If not, the next poll says what works. */
function passOver(context: Context, name: string): Outcome {
  Object.assign(context.memo, { damaged: [...(context.memo.damaged ?? []), name], tally: undefined });
  context.progressed();
  return pending(`another way to the time, since ${name} is damaged`, 1);
}

async function holdBase(context: Context, request: MomentRequest, moment: Moment, tally: Tally): Promise<Outcome> {
  const { at, base } = moment;
  const { last, revision, changes } = tally;
  const body = last && (await readPiece(context.bucket, last));
  if (last && !body) throw new Missing('DamagedBackup', `The held copy of ${last.key} cannot be read.`, 'Try again.');
  const replay = last && { folder: folderOf(context), revision, at };
  try {
    const own = await readPki(base);
    const pki = await request.keys(context, moment, own, body?.pki ?? own);
    await checkSnapshot(await holdBackup(context, { ...base, replay }, pki));
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    await releaseBackup(context);
    if (error.code === 'DamagedBackup' && !(error instanceof Missing)) return passOver(context, base.manifest.id);
    throw error;
  }
  context.note(`The data goes back to ${at}: backup ${base.manifest.id}, and ${counted(changes, 'change')} since.`);
  return done;
}

async function holdMoment(context: Context, request: MomentRequest): Promise<Outcome> {
  const { memo, bucket, cluster } = context;
  const restUntil = Date.now() + POLL_MS;
  const moment = await find(context, request);
  checkMomentCompatible(cluster.spec, moment);
  const { manifest } = moment.base;
  memo.at = moment.at;
  if (memo.tally?.base !== manifest.id) memo.tally = newTally(manifest);
  const { tally } = memo;

  for (const piece of moment.pieces) {
    if (!needsPiece(tally, piece)) continue;
    if (Date.now() > restUntil) return pending(`the changes after revision ${tally.checked} to be checked`, 1);
    const body = (await readPiece(moment.base.bucket, piece)) ?? (await readPiece(moment.base.bucket, piece));
    if (!body) return passOver(context, piece.key);
    const key = folderOf(context) + piece.key.split('/').at(-1);
    await bucket.write(key, body.stored, { keyArn: cluster.stack.keyArn });
    addPiece(tally, { ...piece, key }, body, moment.at);
    context.progressed();
  }
  return holdBase(context, request, moment, tally);
}

/** Afterwards the held backup is the one to start from, and says what to replay. */
export function momentTask(request: MomentRequest): Task {
  return { key: 'find-moment', label: 'Check the changes', poll: (context) => holdMoment(context, request) };
}
