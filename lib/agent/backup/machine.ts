import type { Readable } from 'node:stream';
import type { Change } from '../../protocol/changes';
import type { BackupManifest, StreamPosition } from '../../protocol/reports';
import type { Bucket } from '../../store/bucket/bucket';
import type { MachineContext } from '../base/context';

export interface Snapshot {
  takenAt: Date;
  /** It holds no change that was made later. */
  savedAt: Date;
  /** Of the data on this member's volume. */
  generation?: number;
  facts: Pick<BackupManifest, 'bytes' | 'sha256' | 'revision' | 'totalKeys' | 'etcdVersion' | 'dataBytes' | 'alarms'>;
  /** The compressed snapshot, from its start. */
  open(): Readable | Buffer;
}

/** A hash of each value by its key, but for the keys that the stream leaves out. */
export type Fingerprints = Map<string, string>;

export interface LiveRead {
  revision: number;
  fingerprints: Fingerprints;
}

/** What backups need from a member. ./tools.ts does it with etcd's tools, and a modelled member without them. */
export interface BackupMachine extends MachineContext {
  /** Its etcd is of this generation, and is part of a majority. */
  isCurrent(generation: number): Promise<boolean>;
  /** The snapshot has been verified, and lasts until `use` ends. */
  withSnapshot<T>(use: (snapshot: Snapshot) => Promise<T>): Promise<T>;
  /** Restores a backup beside the live etcd, writes to it, and counts its keys. */
  readBack(backupId: string): Promise<number>;
  /** At a revision, or else the newest. Nothing if etcd has compacted it. */
  readLive(revision?: number): Promise<LiveRead | undefined>;
  /** Restores a backup beside the live etcd, and replays the changes onto it. */
  readReplayed(
    backupId: string,
    changes: AsyncIterable<Change>,
  ): Promise<{ count: number; fingerprints: Fingerprints }>;
  /** As this member's stream last noted it. */
  streamPosition(): Promise<StreamPosition | undefined>;
  /** A bucket of the user's, in any region. */
  otherBucket(name: string): Bucket;
}
