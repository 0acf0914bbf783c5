import type { Stage, TaskContext } from '../../engine/task';
import { decide } from '../../inspect/decision';
import { chooseForRoll, poolsInScope } from '../../inspect/machines/selection';
import { noteDeparting } from '../../inspect/record/addons';
import { ROLL } from '../../inspect/record/marks';
import { endpointsOf } from '../../resources/shared/endpoints';
import { done, failed, type Outcome } from '../../resources/shared/resource';
import { noteUpgrade } from '../machines-launched/take-back';

/** Nothing is stored unless the decision finds no problem, so a refused operation leaves the cluster as it was. */
async function check(context: TaskContext): Promise<Outcome> {
  const { record, operation, cluster, bucket } = context;
  const { name, state } = record;
  const spec = operation.spec ?? record.spec;
  const choice = operation.kind === 'roll' ? await chooseForRoll(context) : undefined;
  const marks = choice?.status === 'done' ? choice.marks : undefined;
  const { next, problems, unchecked, notes } = await decide({
    now: { cluster, bucket, state: { ...state, ...(marks && { [ROLL]: marks }) } },
    isBuilt: record.resolved !== undefined,
    spec,
    operation,
    updateImage: operation.options.updateImage,
    imagePools: choice && (await poolsInScope(context)),
  });
  for (const note of [...notes, ...unchecked]) context.note(note);
  if (!next || problems.length > 0) {
    const list = problems.map(({ path, message }) => `${path}: ${message}`).join('\n');
    const hint = record.resolved
      ? 'Nothing was changed. Mend these, then run the command again.'
      : `Nothing was created. Mend these and run \`slipway apply\`, or free the name with \`slipway delete ${name} --yes\`.`;
    return failed('PreflightFailed', list, hint);
  }
  if (choice && choice.status !== 'done') return choice;

  await context.commit();
  if (marks) await context.save(ROLL, marks);
  if (operation.kind === 'repair') {
    await context.save('kubernetes', { endpoint: state.kubernetes?.endpoint ?? endpointsOf(record).endpoint });
  }
  const { resolved } = next.cluster;
  await noteUpgrade(context, resolved);
  await noteDeparting(context, spec);
  // A roll and a repair bring no spec, and leave the expiry as it was given.
  await context.update({ spec, resolved, ...(operation.spec && { ttlFromRequest: operation.options.ttlFromRequest }) });
  return done;
}

export const preflightStage: Stage = {
  name: 'Preflight',
  after: [],
  tasks: () => [{ key: 'preflight', label: 'Preflight', look: check }],
};
