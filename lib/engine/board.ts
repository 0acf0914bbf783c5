import type { Cause } from '../failure';
import type { StepRecord, TaskRecord } from '../store/table/records';
import { few, shortened } from './causes';
import type { StageName } from './stage-names';
import type { Run, Stage, Task, WorkflowPlan } from './task';

const DEFAULT_DEADLINE_SECONDS = 30 * 60;

export interface Placed {
  task: Task;
  stage: Stage;
}

/** Where each task and stage of an operation stands. */
export class Board {
  private readonly listed = new Map<StageName, Task[]>();

  constructor(
    private readonly plan: WorkflowPlan,
    private readonly run: Run,
  ) {}

  private recordOf(key: string): TaskRecord | undefined {
    return this.run.operation.tasks[key];
  }

  private isDone(key: string): boolean {
    const record = this.recordOf(key);
    return record?.endedAt !== undefined && !record.error;
  }

  /** Nothing until the stages before it are complete. */
  private tasksOf(stage: Stage): Task[] | undefined {
    if (!this.listed.has(stage.name) && stage.after.every((name) => this.isComplete(name))) {
      this.listed.set(stage.name, stage.tasks(this.run));
    }
    return this.listed.get(stage.name);
  }

  isComplete(name: StageName): boolean {
    const stage = this.plan.stages.find((candidate) => candidate.name === name);
    if (!stage || this.stepOf(stage)?.status === 'succeeded') return true;
    return this.tasksOf(stage)?.every(({ key }) => this.isDone(key)) ?? false;
  }

  /** Tasks that have not ended, and wait for no other. */
  open(): Placed[] {
    return this.plan.stages.flatMap((stage) =>
      (this.isComplete(stage.name) ? [] : (this.tasksOf(stage) ?? []))
        .filter((task) => this.recordOf(task.key)?.endedAt === undefined && this.blockers(task).length === 0)
        .map((task) => ({ task, stage })),
    );
  }

  private blockers({ needs = [], needsId = [] }: Task): string[] {
    // An id from an earlier operation counts only once this one has looked whether the thing is still there.
    const hasId = (key: string): boolean =>
      this.run.state[key]?.id !== undefined && this.recordOf(key)?.answered === true;
    return [...needs, ...needsId.filter((key) => !hasId(key))].filter((key) => !this.isDone(key));
  }

  /** What a task waited for: its own needs, and the last task to end in each stage before its own. */
  predecessors({ task, stage }: Placed): string[] {
    const lastOf = (name: StageName): string[] => {
      const records = Object.entries(this.run.operation.tasks).filter(([, record]) => record.stage === name);
      const last = records.sort(([, a], [, b]) => (b.endedAt ?? 0) - (a.endedAt ?? 0))[0];
      return last ? [last[0]] : (this.plan.stages.find((other) => other.name === name)?.after.flatMap(lastOf) ?? []);
    };
    const own = [...(task.needs ?? []), ...(task.needsId ?? [])];
    return [...new Set(own.length > 0 ? own : stage.after.flatMap(lastOf))];
  }

  failures(): Cause[] {
    return Object.values(this.run.operation.tasks).flatMap(({ error }) => error ?? []);
  }

  /** Fails a task that is past its stage's deadline, and lists all that the stage still waits for. */
  enforceDeadlines(clock: number): void {
    for (const { task, stage } of this.open()) {
      const record = this.recordOf(task.key);
      const deadline = stage.deadlineSeconds?.(this.run) ?? DEFAULT_DEADLINE_SECONDS;
      if (!record || clock - (record.progressAt ?? record.startedAt) <= deadline) continue;
      const limit = deadline % 60 === 0 ? `${deadline / 60}m` : `${deadline}s`;
      record.error = {
        code: 'TimedOut',
        message: `"${stage.name}" did not finish within ${limit}. It still waits for: ${this.waits(stage)}.`,
        hint:
          stage.timeoutHint?.replace(/\bNAME\b/, this.run.cluster.name) ??
          'Mend what it waits for, then run the command again: it resumes where it stopped.',
      };
      record.endedAt = clock;
      return;
    }
  }

  private waits(stage: Stage): string {
    const unfinished = (this.tasksOf(stage) ?? []).filter(({ key }) => !this.isDone(key));
    const own = unfinished.flatMap(({ key }) => this.recordOf(key)?.waitingFor ?? []);
    const others = unfinished.flatMap((task) => this.blockers(task)).flatMap((key) => this.recordOf(key)?.label ?? []);
    return shortened(few([...new Set(own.length > 0 ? own : others)]));
  }

  private stepOf(stage: Stage): StepRecord | undefined {
    return this.run.operation.steps.find(({ name }) => name === stage.name);
  }

  /** Brings the operation's steps, which people read, into line with its tasks. */
  updateSteps(): void {
    const now = new Date().toISOString();
    const records = Object.values(this.run.operation.tasks);
    for (const stage of this.plan.stages) {
      const own = records.filter((record) => record.stage === stage.name);
      let step = this.stepOf(stage);
      if (own.length === 0 || step?.endedAt) continue;
      if (!step) {
        step = { name: stage.name, status: 'running', startedAt: now };
        this.run.operation.steps.push(step);
      }
      if (this.isComplete(stage.name))
        Object.assign(step, { status: 'succeeded', endedAt: now, waitingFor: undefined });
      else step.waitingFor = this.waits(stage) || undefined;
    }
  }
}
