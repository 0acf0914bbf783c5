// The Apply workflow: create, resume, update, roll and repair alike.

import { outcomeOfError } from '../../engine/causes';
import { LeaseLost } from '../../engine/errors';
import { APPLY_STAGES } from '../../engine/stage-names';
import type { Run, Stage, Task, TaskContext, WorkflowPlan } from '../../engine/task';
import { expiryNote, onlyLiftsSafeguards } from '../../inspect/record/safeguards';
import { wantedResources } from '../../resources';
import { done, type Outcome } from '../../resources/shared/resource';
import { holdSeedTasks, takeSeed } from '../check-backup/for-create';
import { infrastructureStages } from '../instance-groups';
import { bootstrapStages } from '../machines-launched';
import { pruneTasks } from '../prune';
import { rollStages } from '../roll-control-plane';
import { finishingStages } from '../validate';
import { preflightStage } from './check';
import { undoTasks } from './undo-restore';

/**
 * A cluster that preflight refuses must still be able to lose its protection, or it could never be deleted. A cluster
 * with work left over gets the whole apply, if preflight lets it.
 */
async function checkOrLift(context: TaskContext, check: Task): Promise<Outcome> {
  const { record, operation } = context;
  const { spec, options, phaseBefore } = operation;
  if (!spec) return check.look(context);
  // Noted before the spec is stored, since a repeated look could not tell afterwards.
  if (context.memo.lifts === undefined) {
    Object.assign(context.memo, {
      lifts: !options.updateImage && onlyLiftsSafeguards(record, spec),
      expiry: expiryNote(record, spec),
    });
    if (context.memo.lifts || context.memo.expiry) await context.remember();
  }
  const { lifts, expiry } = context.memo;
  const look = (): Promise<Outcome> =>
    check.look(context).catch((error: unknown) => {
      if (!lifts || error instanceof LeaseLost) throw error;
      return outcomeOfError(check.label, error);
    });
  const outcome = lifts && phaseBefore !== 'failed' ? undefined : await look();
  if (outcome && outcome.status !== 'done' && !(lifts && outcome.status === 'failed')) return outcome;
  if (outcome?.status !== 'done') {
    await context.update({ spec, ttlFromRequest: options.ttlFromRequest });
    context.note('Only deletion protection or the expiry changed. Nothing else was checked or touched.');
    if (outcome) context.note(`Preflight refuses the rest: ${outcome.cause.message}`);
  }
  if (expiry) context.note(String(expiry));
  return done;
}

function firstTasks(run: Run): Task[] {
  const first = [...undoTasks(run), ...holdSeedTasks(run)];
  const checks = preflightStage.tasks(run).map((check) => ({
    ...check,
    needs: [...(check.needs ?? []), ...first.map(({ key }) => key)],
    look: (context: TaskContext) => checkOrLift(context, check),
  }));
  return [...first, ...checks];
}

const changingStages: Stage[] = [
  {
    name: 'Check backup',
    after: ['Preflight'],
    tasks: ({ record }) => (record.seedBackup ? [{ key: 'check-backup', label: 'Check backup', look: takeSeed }] : []),
  },
  ...infrastructureStages(['Preflight', 'Check backup']),
  ...bootstrapStages,
  ...rollStages,
  {
    name: 'Prune',
    after: ['Network', 'Egress', 'Load balancer', 'DNS', 'Identity', 'Backup store', 'Nodes ready', 'Roll workers'],
    tasks: () => pruneTasks(wantedResources),
  },
  ...finishingStages(APPLY_STAGES.slice(0, -1)),
];

export const applyPlan: WorkflowPlan = {
  stages: [
    { ...preflightStage, tasks: firstTasks },
    ...changingStages.map((stage) => ({
      ...stage,
      tasks: (run: Run) => (run.operation.committed ? stage.tasks(run) : []),
    })),
  ],
};
