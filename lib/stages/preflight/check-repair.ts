// The checks of an auto repair. The sweep chose its machine by a status that may be minutes old, so this asks again.

import type { TaskContext } from '../../engine/task';
import { groupsOf } from '../../inspect/machines/instances';
import { checkLaunchable } from '../../inspect/preflight/launchable';
import { describeSickness } from '../../inspect/repair/sick';
import { validateCluster } from '../../inspect/validation';
import type { MemberStatus } from '../../protocol/reports';
import { done, failed, type Outcome } from '../../resources/shared/resource';
import { askOthers, heldBack, sickMachineOf, withPatient } from '../shared/patient';

async function checkMachine(context: TaskContext, status: MemberStatus): Promise<Outcome> {
  const { failures } = await validateCluster(context.record, { groups: groupsOf(context) });
  return withPatient(context, status, failures, async (patient) => {
    if (!patient?.overdue) {
      const id = sickMachineOf(context);
      context.note(`${id} has recovered or left its group, so nothing was replaced.`);
      const { [id]: _, ...unready } = context.lifecycle.autoRepair?.unready ?? {};
      await context.commit();
      await context.saveLifecycle('autoRepair', { unready });
      return done;
    }
    if (patient.hold) return heldBack(patient, patient.hold);
    const problems = await checkLaunchable(context, [patient.group]);
    if (problems.length > 0) {
      const list = problems.map(({ path, message }) => `${path}: ${message}`).join('\n');
      return failed('PreflightFailed', list, `${patient.id} is kept, because no replacement could start. Mend these.`);
    }
    context.note(`${describeSickness(patient)}, which is longer than ${patient.limit}.`);
    await context.commit();
    return done;
  });
}

export function checkRepair(context: TaskContext): Promise<Outcome> {
  return askOthers(context, (status) => checkMachine(context, status));
}
