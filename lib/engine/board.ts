import type { Cause } from '../failure';
import { few, shortened } from '../phrases';
import type { TaskRecord } from '../store/table/records';
import type { Run, Stage, Task } from './task';
import type { Place } from './workflow';

const DEFAULT_DEADLINE_SECONDS = 30 * 60;

/** Where the tasks of one stage stand. */
export class Board {
  readonly tasks: Task[];
  private readonly stage: Stage;
  private readonly records: Record<string, TaskRecord>;

  constructor(
    private readonly place: Place,
    private readonly run: Run,
  ) {
    this.stage = place.stage;
    this.tasks = place.stage.tasks(run);
    this.records = run.operation.tasks;
  }

  private isDone(key: string): boolean {
    const record = this.records[key];
    return record?.endedAt !== undefined && !record.error;
  }

  /** An id from an earlier operation counts only once this one has looked whether the thing is still there. */
  private hasId(key: string): boolean {
    const record = this.records[key];
    return this.run.state[key]?.id !== undefined && record?.answered === true && !record.error;
  }

  private unfinished(): Task[] {
    return this.tasks.filter(({ key }) => !this.isDone(key) && !(this.stage.onlyRequests && this.hasId(key)));
  }

  isComplete(): boolean {
    return this.unfinished().length === 0;
  }

  /** Tasks that have not ended, and wait for no other. */
  open(): Task[] {
    return this.unfinished().filter(
      (task) => this.records[task.key]?.endedAt === undefined && this.blockers(task).length === 0,
    );
  }

  private blockers({ needs = [], needsId = [] }: Task): string[] {
    return [...needs, ...needsId.filter((key) => !this.hasId(key))].filter((key) => !this.isDone(key));
  }

  /** The keys of the tasks in other stages that hold this one up. */
  outsideBlockers(): string[] {
    const blockers = new Set(this.unfinished().flatMap((task) => this.blockers(task)));
    return [...blockers].filter((key) => !this.tasks.some((task) => task.key === key));
  }

  /** What a task waited for: its own needs, and whichever task of the stages before its own was polled last. */
  predecessors({ needs = [], needsId = [] }: Task): string[] {
    const own = [...needs, ...needsId];
    if (own.some((key) => this.tasks.some((task) => task.key === key))) return own;
    const earlier = Object.entries(this.records).filter(([, { stage }]) => this.place.after.includes(stage));
    const [last] = earlier.sort(([, a], [, b]) => (b.lookedAt ?? 0) - (a.lookedAt ?? 0));
    return [...new Set([...own, ...(last ? [last[0]] : [])])];
  }

  /** An earlier release may have run one of this stage's tasks in another. */
  failures(): Cause[] {
    const isOwn = (key: string, { stage }: TaskRecord): boolean =>
      stage === this.stage.name || this.tasks.some((task) => task.key === key);
    return Object.entries(this.records).flatMap(([key, task]) => (task.error && isOwn(key, task) ? [task.error] : []));
  }

  /** Fails a task that is past the stage's deadline, and lists all that the stage still waits for. */
  enforceDeadline(clock: number): void {
    const deadline = this.stage.deadlineSeconds?.(this.run) ?? DEFAULT_DEADLINE_SECONDS;
    const late = this.open()
      .flatMap(({ key }) => this.records[key] ?? [])
      .find(({ progressAt, startedAt }) => clock - (progressAt ?? startedAt) > deadline);
    if (!late) return;
    const limit = deadline % 60 === 0 ? `${deadline / 60}m` : `${deadline}s`;
    late.error = {
      code: 'TimedOut',
      message: `"${this.stage.name}" did not finish within ${limit}. It still waits for: ${this.waits()}.`,
      hint:
        this.stage.timeoutHint?.replace(/\bNAME\b/, this.run.cluster.name) ??
        'Mend what it waits for, then run the command again: it resumes where it stopped.',
    };
    Object.assign(late, { stage: this.stage.name, endedAt: clock });
  }

  waits(): string {
    const unfinished = this.unfinished();
    const own = unfinished.flatMap(({ key }) => this.records[key]?.waitingFor ?? []);
    const others = unfinished.flatMap((task) => this.blockers(task)).flatMap((key) => this.records[key]?.label ?? []);
    return shortened(few([...new Set(own.length > 0 ? own : others)]));
  }
}
