// Streams etcd's changes to the bucket.
//
// Every member watches, and holds what it sees until it hears that this is stored. The first member stores its piece
// after ten seconds, and each of the others would do so a little later than the one before. So one writes, there is no
// lock to renew while nothing changes, and whoever takes over has both the changes and their times.
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../failure';
import { PIECE_SECONDS } from '../../protocol/changes';
import { memberName, readSettings } from '../base/stored';
import { Backlog, PIECE_BYTES } from './backlog';
import { type ChangeSource, Compacted, type StreamMachine } from './machine';
import { readStored } from './start';
import { PieceStore } from './store';

const TICK_MS = 500;
/** Between one member's turn and the next one's. */
const TURN_SECONDS = 3;
/** The others hear of a piece once it is copied, or after this long. */
const COPY_MS = 2_000;
const RETRY_MS = 2_000;
const NOTE_MS = 1_000;
/** Past this, the watch rests, and etcd keeps the changes until it compacts them. */
const MAX_HELD_BYTES = 8 * PIECE_BYTES;

/** This member's place among the members, from 0. */
interface Turn {
  place: number;
  members: number;
}

/** One unbroken watch of one generation. */
class Stream {
  private readonly end = new AbortController();
  private compacted = false;
  private problem?: string;
  private notedAt = 0;

  constructor(
    private readonly machine: StreamMachine,
    private readonly source: ChangeSource,
    private readonly pieces: PieceStore,
    private readonly backlog: Backlog,
    private readonly turn: Turn,
  ) {}

  /** Gives whether it ended because etcd had compacted what came next. */
  async run(): Promise<boolean> {
    const watching = Promise.all([this.keepWatching(), this.keepReading()]);
    const pulse = setInterval(() => this.backlog.noteAwake(Date.now()), TICK_MS);
    try {
      while (!this.compacted && this.machine.isWanted() && (await this.source.isCurrent())) {
        if (this.isDue()) await this.storeNext();
        await this.notePosition();
        await delay(this.problem ? RETRY_MS : TICK_MS);
      }
      // What is held was acknowledged, and may be nowhere else once a restore has set the data aside.
      while (this.backlog.waiting() && this.machine.isWanted() && (await this.storeNext()));
      // From now on no status says how long the generation's last piece held true.
      if (!this.compacted && this.machine.isWanted()) await this.storeNext();
      return this.compacted;
    } finally {
      clearInterval(pulse);
      this.end.abort();
      await watching;
    }
  }

  private async keepWatching(): Promise<void> {
    const { backlog, end } = this;
    for (; !end.signal.aborted && !this.compacted; await delay(TICK_MS)) {
      if (backlog.bytes > MAX_HELD_BYTES) continue;
      try {
        for await (const { revision, changes, wasMissed, told } of this.source.watch(backlog.seen, end.signal)) {
          backlog.noteAwake(Date.now());
          backlog.see(revision, changes, Date.now(), wasMissed);
          const [after, through] = (told?.split(' ') ?? []).map(Number);
          if (after !== undefined && through !== undefined) backlog.noteStored({ after, through }, Date.now());
          if (backlog.bytes > MAX_HELD_BYTES) break;
        }
      } catch (error) {
        // Any other error is of an etcd that is away, which the member's status tells.
        this.compacted = error instanceof Compacted;
      }
    }
  }

  private async keepReading(): Promise<void> {
    for (; !this.end.signal.aborted; await delay(TICK_MS)) {
      const askedAt = Date.now();
      const revision = await this.source.revision().catch(() => undefined);
      if (revision) this.backlog.read({ askedAt, answeredAt: Date.now(), revision });
    }
  }

  private isDue(): boolean {
    const waiting = this.backlog.waiting();
    if (!waiting) return false;
    const { place, members } = this.turn;
    const turn = place + (waiting.doubtful ? members - 1 : 0);
    const isFull = this.backlog.bytes >= (1 + place) * PIECE_BYTES;
    return isFull || Date.now() - waiting.since >= (PIECE_SECONDS + turn * TURN_SECONDS) * 1000;
  }

  private async storeNext(): Promise<boolean> {
    const cut = this.backlog.cut();
    try {
      if (!(await this.pieces.store(this.source.generation, cut)))
        throw new Error('the settings no longer ask for that');
    } catch (error) {
      this.problem = `Could not store etcd's changes: ${messageOf(error)}`;
      return false;
    }
    this.problem = undefined;
    this.backlog.noteStored(cut, Date.now());
    await Promise.race([this.pieces.copy(), delay(COPY_MS)]);
    // Unheard, it costs only a piece that overlaps this one.
    void this.source.tell(`${cut.after} ${cut.through}`).catch(() => undefined);
    return true;
  }

  private async notePosition(): Promise<void> {
    const { backlog, pieces } = this;
    if (Date.now() - this.notedAt < NOTE_MS) return;
    this.notedAt = Date.now();
    if (!backlog.waiting()) this.problem = undefined;
    if (pieces.copyProblem) void pieces.copy();
    await this.machine.notePosition({
      generation: this.source.generation,
      revision: backlog.stored,
      until: new Date(backlog.storedUntil()).toISOString(),
      problem: this.problem,
      copyProblem: pieces.copyProblem,
    });
  }
}

async function turnOf(machine: StreamMachine): Promise<Turn> {
  const { members } = await readSettings(machine);
  const place = members.findIndex(({ name }) => name === memberName(machine));
  return { place: Math.max(0, place), members: members.length };
}

async function streamGeneration(machine: StreamMachine, source: ChangeSource, pieces: PieceStore): Promise<void> {
  const turn = await turnOf(machine);
  const stored = await readStored(machine, source.generation);
  await pieces.copyAgain(stored.pieces);
  const firstAfter = async (revision: number): Promise<Backlog> => {
    const point = stored.points.find((each) => each.revision > revision);
    if (point) return new Backlog(point.revision, point.until);
    const now = Date.now();
    return new Backlog(await source.revision(), now, revision > 0 ? now : undefined);
  };
  let backlog = await firstAfter(0);
  while (await new Stream(machine, source, pieces, backlog, turn).run()) {
    machine.log(
      `etcd has compacted the changes after revision ${backlog.seen}, so the stream goes on from a later one.`,
    );
    backlog = await firstAfter(backlog.seen);
  }
}

/** A member's job. */
export async function keepStreaming(machine: StreamMachine): Promise<void> {
  const pieces = new PieceStore(machine);
  for (let complaint: string | undefined; machine.isWanted(); ) {
    const problem = await machine
      .openSource()
      .then((source) => streamGeneration(machine, source, pieces).finally(() => source.close()))
      .then(() => undefined, messageOf);
    if (problem && problem !== complaint) machine.log(`Could not stream etcd's changes: ${problem}`);
    if (problem) await delay(RETRY_MS);
    complaint = problem;
  }
}
