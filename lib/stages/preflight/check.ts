import type { TaskContext } from '../../engine/task';
import { decide } from '../../inspect/decision';
import { chooseExcused } from '../../inspect/machines/excused';
import { chooseForRoll, poolsInScope } from '../../inspect/machines/selection';
import { agentCan } from '../../protocol/agent-features';
import { endpointsOf } from '../../resources/shared/endpoints';
import { done, failed, type Outcome } from '../../resources/shared/resource';
import { afterRotation, beginRotation } from '../rotation/begin';
import { besideSpec, noteDeparting, noteUpgrade } from './intentions';

/** Nothing is stored unless the decision finds no problem, so a refused operation leaves the cluster as it was. */
export async function check(context: TaskContext): Promise<Outcome> {
  const { record, operation, work, bucket } = context;
  const { name, state, lifecycle } = record;
  const spec = operation.spec ?? record.spec;
  const choice = work.choosesMachines ? await chooseForRoll(context) : undefined;
  const marks = choice?.status === 'done' ? choice.marks : undefined;
  const marked = { ...lifecycle, ...(marks && { roll: marks }) };
  const { next, problems, unchecked, notes, upgradeChecks } = await decide({
    now: { cluster: afterRotation(context), bucket, state, lifecycle: marked },
    isBuilt: record.resolved !== undefined,
    spec,
    asker: { operation, work },
    updateImage: operation.options.updateImage,
    updatePatch: operation.options.updatePatch,
    patch: operation.options.patch,
    force: operation.options.force,
    imagePools: choice && (await poolsInScope(context)),
  });
  for (const note of [...notes, ...unchecked]) context.note(note);
  for (const { kind, name, detail } of upgradeChecks)
    context.note(`Before the upgrade, the ${kind} ${name}: ${detail}.`);
  if (!next || problems.length > 0) {
    const list = problems.map(({ path, message }) => `${path}: ${message}`).join('\n');
    const hint = record.resolved
      ? 'Nothing was changed. Mend these, then run the command again.'
      : `Nothing was created. Mend these and run \`slipway apply\`, or free the name with \`slipway delete ${name} --yes\`.`;
    return failed('PreflightFailed', list, hint);
  }
  if (choice && choice.status !== 'done') return choice;

  const excused = await chooseExcused({ ...context, lifecycle: marked });
  await context.commit();
  if (excused.length > 0) await context.saveLifecycle('excused', { by: operation.id, machines: excused });
  else await context.clearLifecycle('excused');
  if (marks) await context.saveLifecycle('roll', marks);
  if (work.rotatesKeys) await beginRotation(context);
  if (work.mendsDrift) {
    await context.saveLifecycle('kubernetes', {
      endpoint: lifecycle.kubernetes?.endpoint ?? endpointsOf(record).endpoint,
    });
  }
  const { resolved } = next.cluster;
  await noteUpgrade(context, resolved);
  await noteDeparting(context, spec);
  const nodesProve = record.resolved ? record.nodesProve : agentCan({ resolved }, 'node-proof');
  await context.update({ spec, resolved, nodesProve, ...besideSpec(context) });
  return done;
}
