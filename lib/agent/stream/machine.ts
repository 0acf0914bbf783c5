import type { Change } from '../../protocol/changes';
import type { StreamPosition } from '../../protocol/reports';
import type { BackupMachine } from '../backup/machine';

/** One revision, as a watch on all keys shows it. */
export interface Sighting {
  revision: number;
  /** Only those that are kept. */
  changes: Change[];
  /** It was made before the watch began. */
  wasMissed: boolean;
  /** What a member has told the others in this revision. */
  told?: string;
}

/** etcd has dropped history that a watch needs. */
export class Compacted extends Error {}

/** The etcd of one generation. */
export interface ChangeSource {
  generation: number;
  /** False once the member has gone on to another generation. */
  isCurrent(): Promise<boolean>;
  /** By a read that needs a majority. If this member's etcd is slow to answer, another's does. */
  revision(): Promise<number>;
  /** Every later revision, in order, until the connection breaks or the signal ends it. */
  watch(after: number, signal: AbortSignal): AsyncIterable<Sighting>;
  /** Reaches every member's watch. */
  tell(text: string): Promise<void>;
  close(): void;
}

/** What streaming needs from a member. ./tools.ts does it with the real etcd, and a modelled member without it. */
export interface StreamMachine extends BackupMachine {
  /** Fails while the member's etcd does not serve. */
  openSource(): Promise<ChangeSource>;
  /** False once the stream is to end. */
  isWanted(): boolean;
  /** For the member's status. */
  notePosition(position: StreamPosition): Promise<void>;
}
