// Which members run other settings than the spec's. The plan, validation and the restart itself all ask here.

import type { Run } from '../../engine/task';
import { agentCan } from '../../protocol/agent-features';
import { differingSettings, OWN_SETTINGS, SETTING_NAMES, type SettingName } from '../../protocol/component-settings';
import type { MemberStatus } from '../../protocol/reports';
import { wantedRevisions } from '../../resources/compute/component-settings';
import type { Group } from '../../resources/compute/instances';
import type { ReadContext } from '../../resources/shared/resource';
import { memberGroups } from '../../spec/groups';
import { groupNamed, isServing } from './instances';
import { isInScope } from './selection';

export interface MemberSettings {
  id: string;
  group: string;
  /** The machine's last status, of any age: only an operation changes its settings. */
  status?: MemberStatus;
  /** Empty also where the machine has not said what it runs. */
  differing: SettingName[];
}

/** One for each member that has a machine. None where the cluster's agent cannot change settings in place. */
export function memberSettings(
  context: Pick<ReadContext, 'cluster' | 'state'>,
  groups: Group[],
  statuses: MemberStatus[],
): MemberSettings[] {
  if (!agentCan(context.cluster, 'reconfigure')) return [];
  const wanted = wantedRevisions(context);
  return memberGroups(context.cluster.spec).flatMap(({ name }) =>
    (groupNamed(groups, name)?.instances.filter(isServing) ?? []).map(({ id }) => {
      const status = statuses.find(({ instanceId }) => instanceId === id);
      return { id, group: name, status, differing: status?.settings ? differingSettings(status.settings, wanted) : [] };
    }),
  );
}

/** The settings that this operation gives a member. A repair does not try the user's, which an apply may have left. */
export function settingsInScope(
  run: Parameters<typeof isInScope>[0] & Pick<Run, 'work'>,
  member: string,
): SettingName[] {
  if (run.work.mendsDrift) return OWN_SETTINGS;
  return run.work.replacesDueMachines && isInScope(run, member) ? SETTING_NAMES : [];
}
