// From a time to the backup and the changes that restore it, or to a refusal that names the nearest time that works.

import { Refusal } from '../../failure';
import type { Piece } from '../../protocol/changes';
import type { ClusterSpec } from '../../spec/schema';
import { LATEST } from '../../spec/values/times';
import { minorNumber, minorOf } from '../../spec/versions';
import { checkCompatible } from './check';
import type { FoundBackup } from './find';
import type { BackupPlace } from './place';
import {
  endOf,
  type History,
  isSuperseded,
  newestReach,
  openBackup,
  type Reach,
  reachOf,
  readHistory,
  takenAt,
  withPositionsAfter,
} from './reach';

/** A backup may be passed over because it was still being saved at the time, or because it is another cluster's. */
const BASES_TRIED = 4;

export interface Moment {
  at: string;
  base: FoundBackup;
  /** In their order. The last may go on past the time. */
  pieces: Piece[];
}

const inWords = (time: number): string => new Date(time).toISOString();

/** `working` are the nearest times on either side, in milliseconds since 1970. */
export function notRestorable(asked: string, why: string, working: (number | undefined)[]): Refusal {
  const distance = (time: number): number => (asked === LATEST ? -time : Math.abs(time - Date.parse(asked)));
  const [nearest, other] = working.filter((time) => time !== undefined).sort((a, b) => distance(a) - distance(b));
  const what = asked === LATEST ? 'The latest moment' : asked;
  const instead = nearest === undefined ? '' : ` The nearest time that works is ${inWords(nearest)}.`;
  const hint = other === undefined ? '' : ` On the other side, ${inWords(other)} works.`;
  return new Refusal(
    409,
    'TimeNotRestorable',
    `${what} cannot be restored: ${why}.${instead}`,
    `Nothing was touched.${hint}`,
  );
}

function whyNotPast(history: History, { base, chain }: Reach): string {
  const { id, chain: start } = base.manifest;
  const next = chain.pastGap();
  if (next && history.damaged.includes(next.key)) return `the piece of changes ${next.key} is damaged`;
  if (!start?.streamed && chain.pieces.length === 0) return `no changes were streamed after backup ${id}`;
  if (isSuperseded(history, chain))
    return 'a restore ended one chain of changes, and the next has no backup that early';
  return `the changes after revision ${chain.through} are not in the bucket`;
}

async function latestMoment(history: History): Promise<Moment> {
  const reach = await newestReach(history);
  const [newest] = history.backups;
  if (!reach || !newest) throw notRestorable(LATEST, 'there is no sound backup', []);
  const end = endOf(reach);
  if (takenAt(newest) > end) throw notRestorable(LATEST, `backup ${newest.id} is damaged`, [end]);
  if (reach.isCutShort) throw notRestorable(LATEST, whyNotPast(history, reach), [end]);
  return { at: inWords(end), base: reach.base, pieces: end > takenAt(reach.base.manifest) ? reach.chain.pieces : [] };
}

async function momentAt(read: History, at: string): Promise<Moment> {
  const time = Date.parse(at);
  const history = await withPositionsAfter(read, time);
  const next = history.sound.findLast((backup) => takenAt(backup) > time);
  let best: Reach | undefined;
  for (const backup of history.sound.filter((each) => takenAt(each) <= time).slice(0, BASES_TRIED)) {
    const base = await openBackup(history.place, backup);
    if (!base) continue;
    if (takenAt(backup) === time) return { at, base, pieces: [] };
    const reach = await reachOf(history, base, time);
    if (reach.from <= time && time <= reach.until) return { at, base, pieces: reach.chain.pieces };
    best ??= reach;
    if (reach.from <= time) break;
  }
  if (!best) throw notRestorable(at, 'no sound backup is that old', [next && takenAt(next)]);
  if (time < best.from && best.from <= best.until) {
    const { manifest } = best.base;
    throw notRestorable(at, `backup ${manifest.id} was being taken then`, [takenAt(manifest), best.from]);
  }
  const isPastAll = !next && !best.isCutShort && best.base.manifest.chain?.streamed;
  const why = isPastAll ? 'it is later than the newest change that is known to be stored' : whyNotPast(history, best);
  throw notRestorable(at, why, [endOf(best), next && takenAt(next)]);
}

/** `at` is a time in ISO 8601, or `latest`. That is never quietly an older time than the newest that was stored. */
export async function findMoment(place: BackupPlace, at: string, damaged: string[] = []): Promise<Moment> {
  const history = await readHistory(place, damaged);
  return at === LATEST ? latestMoment(history) : momentAt(history, at);
}

/** An upgrade may lie between the backup and the time. */
export function minorAt({ base, pieces }: Moment): string {
  const minors = [minorOf(base.manifest.kubernetesVersion), ...pieces.map(({ minor }) => minor)];
  return minors.reduce((newest, each) => (minorNumber(each) > minorNumber(newest) ? each : newest));
}

export function checkMomentCompatible(spec: ClusterSpec, moment: Moment): void {
  const { base } = moment;
  checkCompatible(spec, { ...base, manifest: { ...base.manifest, kubernetesVersion: minorAt(moment) } });
  checkCompatible(spec, base);
}
