// What a member has seen of etcd's changes, and does not know to be in the bucket. Pure. Times are in milliseconds since 1970.
import type { Change, Revision, Stretch } from '../../protocol/changes';
import { isWorthAPiece } from '../backup/left-out';

/** A replay holds one piece in memory. */
export const PIECE_BYTES = 8 * 1024 * 1024;
/** A change that was seen late counts as timed if it is known this closely. */
const CLOSE_ENOUGH_MS = 3_000;
/** Over an hour's worth. */
const MAX_READINGS = 10_000;

/** The cluster's revision, by a read that needs a majority. No later one had been made when it was asked. */
export interface Reading {
  askedAt: number;
  answeredAt: number;
  revision: number;
}

export interface Cut extends Omit<Stretch, 'generation'> {
  until: number;
  revisions: Revision[];
}

const bytesOf = ({ changes }: Revision): number =>
  changes.reduce((sum, { key, value = '' }) => sum + key.length + value.length, 0);
const justBefore = ({ notBefore, at }: Revision): number => notBefore ?? at - 1;
const isWorthy = ({ changes }: Pick<Revision, 'changes'>): boolean => changes.some(isWorthAPiece);

export class Backlog {
  /** The last revision that has been seen. */
  seen: number;
  bytes = 0;
  private held: Revision[] = [];
  /** Those that are ahead of `seen`. They time the changes that this member's own etcd is slow to show. */
  private readings: Reading[] = [];
  private lastAt = 0;
  private awakeAt?: number;
  /** When this process last went on after a pause, in which it saw nothing. */
  private wokeAt = 0;

  constructor(
    /** Nothing up to this revision is this member's to store. */
    public stored: number,
    /** Every change that was made by this time has been seen. */
    private seenUntil: number,
    /** Since when the bucket lacks a piece that starts at `stored`, even if nothing has changed. */
    private owedSince?: number,
  ) {
    this.seen = stored;
  }

  /** To be called at least every second. */
  noteAwake(now: number): void {
    if (now - (this.awakeAt ?? now) > CLOSE_ENOUGH_MS) this.wokeAt = now;
    this.awakeAt = now;
  }

  /** `wasMissed` says that the revision was made before the watch began. */
  see(revision: number, changes: Change[], now: number, wasMissed: boolean): void {
    if (revision <= this.seen) return;
    const isFresh = !wasMissed && this.seenUntil >= this.wokeAt;
    const at = Math.max(this.lastAt, Math.min(now, this.readings[0]?.answeredAt ?? now));
    const isLate = !isFresh && at - this.seenUntil > CLOSE_ENOUGH_MS;
    const entry = { revision, at, changes, ...(isLate && { notBefore: this.seenUntil }) };
    if (changes.length > 0) this.held.push(entry);
    this.bytes += bytesOf(entry);
    [this.seen, this.lastAt] = [revision, at];
    if (isFresh) this.seenUntil = Math.max(this.seenUntil, at - 1);
    this.settleReadings();
  }

  read(reading: Reading): void {
    if (this.readings.length < MAX_READINGS) this.readings.push(reading);
    this.settleReadings();
  }

  /** Some member has stored this piece. One that starts too late leaves a gap, which this member can fill. */
  noteStored({ after, through }: Omit<Stretch, 'generation'>, now: number): void {
    if (through < this.stored) return;
    if (after > this.stored) {
      this.owedSince ??= now;
      return;
    }
    this.owedSince = undefined;
    this.stored = through;
    this.seen = Math.max(this.seen, through);
    this.held = this.held.filter(({ revision }) => revision > through);
    this.bytes = this.held.reduce((sum, each) => sum + bytesOf(each), 0);
    this.settleReadings();
  }

  /** Since when a piece has been called for. It is `doubtful` if another member is likely to have a better one. */
  waiting(): { since: number; doubtful: boolean } | undefined {
    const first = this.held.find(isWorthy);
    const since = Math.min(first?.at ?? Infinity, this.owedSince ?? Infinity);
    if (since === Infinity) return undefined;
    return { since, doubtful: first === undefined || first.notBefore !== undefined };
  }

  /** No change that was made by this time, and is worth a piece, is later than `stored`. */
  storedUntil(): number {
    const first = this.held.find(isWorthy);
    return Math.min(this.owedSince ?? Infinity, first ? justBefore(first) : this.seenUntil);
  }

  /** The next piece. It never splits a revision. */
  cut(): Cut {
    let bytes = 0;
    const full = this.held.findIndex((each) => {
      bytes += bytesOf(each);
      return bytes >= PIECE_BYTES;
    });
    const revisions = this.held.slice(0, full < 0 ? undefined : full + 1);
    const [last, next] = [revisions.at(-1), this.held[revisions.length]];
    // The time of a change that was seen late says nothing of the changes after it.
    const timed = last && last.notBefore === undefined ? last.at : 0;
    const until = Math.max(timed, next ? justBefore(next) : this.seenUntil);
    this.lastAt = Math.max(this.lastAt, until + 1);
    return { after: this.stored, through: next ? next.revision - 1 : this.seen, until, revisions };
  }

  private settleReadings(): void {
    while (this.readings[0] && this.readings[0].revision <= this.seen) {
      this.seenUntil = Math.max(this.seenUntil, this.readings[0].askedAt);
      this.readings.shift();
    }
  }
}
