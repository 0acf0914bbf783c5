import type { Readable } from 'node:stream';
import type { BackupManifest } from '../../protocol/reports';
import type { Bucket } from '../../store/bucket/bucket';
import type { MachineContext } from '../base/context';

export interface Snapshot {
  takenAt: Date;
  facts: Pick<BackupManifest, 'bytes' | 'sha256' | 'revision' | 'totalKeys' | 'etcdVersion' | 'dataBytes' | 'alarms'>;
  /** The compressed snapshot, from its start. */
  open(): Readable | Buffer;
}

/** What backups need from a member. ./tools.ts does it with etcd's tools, and a modelled member without them. */
export interface BackupMachine extends MachineContext {
  /** Its etcd is of this generation, and is part of a majority. */
  isCurrent(generation: number): Promise<boolean>;
  /** The snapshot has been verified, and lasts until `use` ends. */
  withSnapshot<T>(use: (snapshot: Snapshot) => Promise<T>): Promise<T>;
  /** Restores a backup beside the live etcd, writes to it, and counts its keys. */
  readBack(backupId: string): Promise<number>;
  /** A bucket of the user's, in any region. */
  otherBucket(name: string): Bucket;
}
