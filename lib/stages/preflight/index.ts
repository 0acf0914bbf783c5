import { outcomeOfError } from '../../engine/causes';
import { LeaseLost } from '../../engine/errors';
import type { Stage, TaskContext } from '../../engine/task';
import { decisionPermissions } from '../../inspect/decision';
import { estimateCost } from '../../inspect/plan/stored-cost';
import { launchablePermissions } from '../../inspect/preflight/launchable';
import { expiryNote } from '../../inspect/record/safeguards';
import { isAsleep } from '../../inspect/record/sleep';
import { changesSchedule, needsOnlyStoring, storedWords } from '../../inspect/record/store-only';
import { validationPermissions } from '../../inspect/validation';
import { anywhere } from '../../resources/shared/permissions';
import type { Memo } from '../../resources/shared/resource';
import { done, type Outcome } from '../../resources/shared/resource';
import { runCommandPermissions } from '../shared/command';
import { holdPermissions } from '../shared/held-backup';
import { check } from './check';
import { checkRepair } from './check-repair';
import { holdSourceTasks } from './hold-source';
import { besideSpec } from './intentions';
import { undoPermissions, undoTasks } from './undo-restore';
import { usageTasks } from './usage';
import { beginWaking } from './wake';

interface PreflightMemo extends Memo {
  /** The spec needs only storing, as one that lifts deletion protection does. */
  lifts?: boolean;
  /** What to tell the user of the new expiry. */
  expiry?: string;
}

/**
 * A cluster that preflight refuses must still be able to lose its protection, or it could never be deleted. A cluster
 * with work left over gets the whole apply, if preflight lets it.
 */
async function checkOrLift(context: TaskContext<PreflightMemo>): Promise<Outcome> {
  const { record, operation } = context;
  const { spec, options, phaseBefore } = operation;
  if (!spec) return check(context);
  const wishes = { spec, labels: options.labels };
  // Noted before the spec is stored, since a repeated poll could not tell afterwards.
  if (context.memo.lifts === undefined) {
    Object.assign(context.memo, {
      lifts: !options.updateImage && needsOnlyStoring({ ...record, phase: phaseBefore ?? record.phase }, wishes),
      expiry: expiryNote(record, spec),
    });
    if (context.memo.lifts || context.memo.expiry) await context.remember();
  }
  const { lifts, expiry } = context.memo;
  const tryCheck = (): Promise<Outcome> =>
    check(context).catch((error: unknown) => {
      if (!lifts || error instanceof LeaseLost) throw error;
      return outcomeOfError('Preflight', error);
    });
  const outcome = lifts && (phaseBefore !== 'failed' || isAsleep(record)) ? undefined : await tryCheck();
  if (outcome && outcome.status !== 'done' && !(lifts && outcome.status === 'failed')) return outcome;
  if (outcome?.status !== 'done') {
    const changed = storedWords(record, wishes);
    const cost = record.cost &&
      changesSchedule(record.spec, spec) && { cost: await estimateCost({ ...context.cluster, spec }) };
    await context.update({ spec, ...besideSpec(context), ...cost });
    // A repeated poll finds them stored.
    context.note(`Only ${changed || "Slipway's own record"} changed. Nothing else was checked or touched.`);
    if (outcome) context.note(`Preflight refuses the rest: ${outcome.cause.message}`);
  }
  if (expiry) context.note(expiry);
  return done;
}

export const preflight: Stage = {
  name: 'Preflight',
  tasks(run) {
    if (run.work.repairsMachine) return [{ key: 'preflight', label: 'Preflight', poll: checkRepair }];
    if (run.work.wakes) return [{ key: 'preflight', label: 'Preflight', poll: beginWaking }];
    // A new execution comes through here again. An apply of the first release may be finishing a restore by then.
    const first = run.operation.committed ? [] : [...undoTasks(run), ...holdSourceTasks(run), ...usageTasks(run)];
    return [...first, { key: 'preflight', label: 'Preflight', needs: first.map(({ key }) => key), poll: checkOrLift }];
  },
  // An apply that is only stored commits to nothing.
  endsOperation: ({ operation }) => !operation.committed,
  permissions: (stack) => [
    ...decisionPermissions(stack),
    ...validationPermissions(stack),
    ...undoPermissions(stack),
    anywhere('pricing:GetProducts'),
    ...holdPermissions(stack),
    ...launchablePermissions(stack),
    ...runCommandPermissions(stack),
  ],
};
