// A roll that ends while it waits for a member's old machine must not leave that member without a replacement.
import { unless } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { isRestorePending } from '../../inspect/record/restore';
import { log } from '../../log';
import { resumeLaunches } from '../../resources/compute/group-calls';
import { onOurGroups } from '../../resources/shared/permissions';
import type { StackSettings } from '../../stack-settings';
import type { ClusterRecord } from '../../store/table/records';

/** Gives whether it has released one. A running change, and an unfinished restore, see to the members' groups themselves. */
export async function releaseLaunch(record: ClusterRecord): Promise<boolean> {
  const { launchHeld, phase, doomed, stoppedForRestore } = record;
  if (!launchHeld || doomed || phase === 'updating' || stoppedForRestore || isRestorePending(record)) return false;
  try {
    // A ValidationError says that the group has gone.
    await unless(resumeLaunches(launchHeld), 'ValidationError');
    return true;
  } catch (cause) {
    // Validation reports a group that launches nothing, and must not be kept from that.
    log.warn('Launches were not resumed', { group: launchHeld, cause });
    return false;
  }
}

export const releaseLaunchPermission = (stack: StackSettings): Permission => onOurGroups(stack, 'ResumeProcesses');
