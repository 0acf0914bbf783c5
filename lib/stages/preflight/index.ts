import { outcomeOfError } from '../../engine/causes';
import { LeaseLost } from '../../engine/errors';
import type { Stage, TaskContext } from '../../engine/task';
import { decisionPermissions } from '../../inspect/decision';
import { launchablePermissions } from '../../inspect/preflight/launchable';
import { expiryNote, liftedWords, onlyLiftsSafeguards } from '../../inspect/record/safeguards';
import { validationPermissions } from '../../inspect/validation';
import type { Memo } from '../../resources/shared/resource';
import { done, type Outcome } from '../../resources/shared/resource';
import { runCommandPermissions } from '../shared/command';
import { holdPermissions } from '../shared/held-backup';
import { check } from './check';
import { checkRepair } from './check-repair';
import { holdSourceTasks } from './hold-source';
import { undoPermissions, undoTasks } from './undo-restore';

interface PreflightMemo extends Memo {
  /** The spec only lifts deletion protection, puts off the expiry or changes auto repair. */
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
  // Noted before the spec is stored, since a repeated poll could not tell afterwards.
  if (context.memo.lifts === undefined) {
    Object.assign(context.memo, {
      lifts: !options.updateImage && onlyLiftsSafeguards(record, spec),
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
  const outcome = lifts && phaseBefore !== 'failed' ? undefined : await tryCheck();
  if (outcome && outcome.status !== 'done' && !(lifts && outcome.status === 'failed')) return outcome;
  if (outcome?.status !== 'done') {
    const lifted = liftedWords(record, spec);
    await context.update({ spec, ttlFromRequest: options.ttlFromRequest });
    context.note(`Only ${lifted} changed. Nothing else was checked or touched.`);
    if (outcome) context.note(`Preflight refuses the rest: ${outcome.cause.message}`);
  }
  if (expiry) context.note(expiry);
  return done;
}

export const preflight: Stage = {
  name: 'Preflight',
  tasks(run) {
    if (run.work.repairsMachine) return [{ key: 'preflight', label: 'Preflight', poll: checkRepair }];
    // A new execution comes through here again. An apply of the first release may be finishing a restore by then.
    const first = run.operation.committed ? [] : [...undoTasks(run), ...holdSourceTasks(run)];
    return [...first, { key: 'preflight', label: 'Preflight', needs: first.map(({ key }) => key), poll: checkOrLift }];
  },
  // An apply that only lifts a safeguard commits to nothing.
  endsOperation: ({ operation }) => !operation.committed,
  permissions: (stack) => [
    ...decisionPermissions(stack),
    ...validationPermissions(stack),
    ...undoPermissions(stack),
    ...holdPermissions(stack),
    ...launchablePermissions(stack),
    ...runCommandPermissions(stack),
  ],
};
