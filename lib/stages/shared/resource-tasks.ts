import { combined, outcomeOfError } from '../../engine/causes';
import { LeaseLost } from '../../engine/errors';
import type { Run, Stage, Task, TaskContext } from '../../engine/task';
import { few } from '../../phrases';
import { ensureWhileTagsSpread } from '../../resources/shared/new-tags';
import { chunks } from '../../resources/shared/pages';
import { ofResources } from '../../resources/shared/permissions';
import type { Memo } from '../../resources/shared/resource';
import { done, type Observed, type Outcome, pending, type Resource } from '../../resources/shared/resource';

/** A task for each thing that the spec wants. */
export function ensureTasks(resources: Resource[], { cluster }: Run): Task[] {
  return resources.flatMap((resource) =>
    resource.desired(cluster).map((desired) => ({
      key: desired.key,
      label: desired.label,
      needs: desired.needs,
      needsId: desired.needsId,
      poll: (context: TaskContext) => ensureWhileTagsSpread(context, resource, desired),
    })),
  );
}

/** For resources that the same invocation has just given something new to want. */
export async function ensureAfresh(
  context: TaskContext,
  resources: Resource[],
  has: (task: Task) => boolean = () => true,
): Promise<Outcome> {
  for (const task of ensureTasks(resources, context).filter(has)) {
    const outcome = await task.poll(context);
    if (outcome.status !== 'done') return outcome;
  }
  return done;
}

/** A stage that makes these kinds of resources, or those of their things that `has` picks. */
export function ensureStage(name: string, resources: Resource[], has: (task: Task) => boolean = () => true): Stage {
  return {
    name,
    tasks: (run) => ensureTasks(resources, run).filter(has),
    permissions: (stack) => ofResources(stack, resources, 'observe', 'ensure'),
  };
}

/** Asks for each removal, whatever becomes of the others. Only a later listing can show that they have gone. */
export async function removeEach(context: TaskContext, resource: Resource, things: Observed[]): Promise<Outcome> {
  const outcomes: Outcome[] = [];
  if (things.length > 0) context.report(`Removing ${few(things.map(({ label }) => label))}`);
  for (const some of chunks(things, 8)) {
    const batch = some.map((seen) =>
      resource.remove(context, seen).catch((error: unknown) => {
        if (error instanceof LeaseLost) throw error;
        return outcomeOfError(seen.label, error);
      }),
    );
    outcomes.push(...(await Promise.all(batch)));
  }
  const cause = combined(outcomes.flatMap((outcome) => (outcome.status === 'failed' ? [outcome.cause] : [])));
  if (cause) return { status: 'failed', cause };
  const waits = outcomes.map((outcome, index) =>
    outcome.status === 'pending' ? outcome.waitingFor : `${things[index]?.label} to go`,
  );
  const after = outcomes.map((outcome) => (outcome.status === 'pending' ? outcome.afterSeconds : undefined));
  return pending(few(waits), after.includes(undefined) ? undefined : Math.min(...(after as number[])));
}

interface RemovalMemo extends Memo {
  /** The removals have been asked for once. */
  asked?: boolean;
}

/** Removes what `choose` picks from a kind's listing, until a fresh listing has none. */
export async function removeListed(
  context: TaskContext<RemovalMemo>,
  resource: Resource,
  choose: (listed: Observed[]) => Observed[] = (listed) => listed,
): Promise<Outcome> {
  const things = choose(await resource.observe(context));
  if (things.length === 0) return done;
  const outcome = await removeEach(context, resource, things);
  // Most things go at once, so one more listing saves a poll for each kind in the chain.
  if (outcome.status !== 'pending' || context.memo.asked) return outcome;
  context.memo.asked = true;
  return choose(await resource.observe(context)).length === 0 ? done : outcome;
}

export const removalKey = (kind: string): string => `remove/${kind}`;

/** A task for each kind, ordered by `removeAfter` among all the kinds that the workflow removes. */
export function removalTasks(
  resources: Resource[],
  among: Resource[],
  remove: (context: TaskContext, resource: Resource) => Promise<Outcome> = removeListed,
): Task[] {
  const kinds = new Set(among.map(({ kind }) => kind));
  return resources.map((resource) => ({
    key: removalKey(resource.kind),
    label: `Remove each ${resource.kind.replaceAll('-', ' ')}`,
    needs: resource.removeAfter.filter((kind) => kinds.has(kind)).map(removalKey),
    poll: (context) => remove(context, resource),
  }));
}
