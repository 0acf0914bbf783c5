// Which times a cluster can be restored to. It reads listings, manifests and statuses, and no Secret.
// Times are in milliseconds since 1970.
import type { Chain } from '../../protocol/changes';
import { keys, timeOfBackupId } from '../../protocol/layout';
import type { BackupManifest, MemberStatus, StreamPosition } from '../../protocol/reports';
import { stackSettings } from '../../stack-settings';
import type { BackupFolder } from '../../store/bucket/backup-damage';
import { type ChainLimits, chainFrom } from '../../store/bucket/pieces';
import { readRecord } from '../../store/bucket/records';
import { type FoundBackup, isManifest, MANIFEST } from './find';
import { type BackupPlace, backupsAt, piecesAt } from './place';

/** What a place held at one moment. */
export interface History {
  place: BackupPlace;
  /** Newest first. */
  backups: BackupFolder[];
  /** Those of them that are not known to be damaged. */
  sound: BackupFolder[];
  /** Nothing is written while nothing changes, so only the members' positions say how long the last piece has held true. */
  positions: StreamPosition[];
  /** Backups' ids and pieces' keys. */
  damaged: string[];
}

/** One backup, and the changes that lead on from it. */
export interface Reach {
  base: FoundBackup;
  chain: Chain;
  /** Any time from this one to `until` can be restored. There is none if `until` is the earlier. */
  from: number;
  until: number;
  /** There have been later changes, which cannot be reached. */
  isCutShort: boolean;
}

export const takenAt = ({ id }: Pick<BackupFolder, 'id'>): number => Date.parse(timeOfBackupId(id));

/** The backup itself can always be restored. */
export const endOf = ({ base, from, until }: Reach): number =>
  Math.max(takenAt(base.manifest), until < from ? 0 : until);

async function readPositions({ bucket, clusterId }: BackupPlace): Promise<StreamPosition[]> {
  if (bucket.name !== stackSettings().bucket) return [];
  const listed = await bucket.list(keys.status(clusterId, '').replace(/\.json$/, ''));
  const statuses = await Promise.all(listed.map(({ key }) => readRecord<MemberStatus>(bucket, key)));
  return statuses.flatMap((status) => status?.stream?.position ?? []);
}

export async function readHistory(place: BackupPlace, damaged: string[] = []): Promise<History> {
  // First, so that no position tells of a piece that is newer than the listing.
  const positions = await readPositions(place);
  const backups = await backupsAt(place);
  const sound = backups.filter(
    ({ id, snapshot, pki, writtenOff }) => snapshot && pki && !writtenOff && !damaged.includes(id),
  );
  return { place, backups, sound, positions, damaged };
}

/** Nothing if its manifest cannot be read. */
export async function openBackup({ bucket }: BackupPlace, backup: BackupFolder): Promise<FoundBackup | undefined> {
  const manifest = await readRecord<Partial<BackupManifest>>(bucket, backup.manifest.key);
  if (!manifest || !isManifest(manifest) || Number(manifest.formatVersion) > 1) return undefined;
  return { bucket, folder: backup.manifest.key.slice(0, -MANIFEST.length), manifest };
}

/** Adds what the next backups say of the stream. The first may have looked a moment too soon. */
export async function withPositionsAfter(history: History, time: number): Promise<History> {
  const next = history.sound.filter((backup) => takenAt(backup) > time).slice(-2);
  const opened = await Promise.all(next.map((backup) => openBackup(history.place, backup)));
  const positions = opened.flatMap((backup) => backup?.manifest.chain?.position ?? []);
  return { ...history, positions: [...history.positions, ...positions] };
}

/** A restore has started a later chain. */
export function isSuperseded({ positions }: History, chain: Chain): boolean {
  return [...positions, chain.pastGap() ?? chain].some(({ generation }) => generation > chain.generation);
}

export async function reachOf(history: History, base: FoundBackup, until?: ChainLimits['until']): Promise<Reach> {
  const { place, damaged } = history;
  const chain = await chainFrom(piecesAt(place), base.manifest, { until, damaged });
  const positions = history.positions.filter(({ generation }) => generation === chain.generation);
  const reached = positions.filter(({ revision }) => revision <= chain.through);
  const savedAt = base.manifest.chain ? Date.parse(base.manifest.chain.savedAt) : Infinity;
  return {
    base,
    chain,
    // The first piece ends no sooner than the backup does.
    from: Math.min(savedAt, chain.pieces[0]?.until ?? Infinity),
    until: Math.max(chain.until, ...reached.map((position) => Date.parse(position.until))),
    isCutShort: chain.pastGap() !== undefined || reached.length < positions.length || isSuperseded(history, chain),
  };
}

/** From the newest backup that can be read. */
export async function newestReach(history: History): Promise<Reach | undefined> {
  for (const backup of history.sound) {
    const base = await openBackup(history.place, backup);
    if (base) return reachOf(history, base);
  }
  return undefined;
}
