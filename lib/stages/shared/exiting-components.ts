import type { TaskContext } from '../../engine/task';
import { differingSettings, settingsOf } from '../../protocol/component-settings';
import type { MemberStatus } from '../../protocol/reports';
import { wantedRevisions } from '../../resources/compute/component-settings';
import { failed, type Outcome } from '../../resources/shared/resource';

/** Waiting does not mend a component that keeps exiting with the very settings that the spec asks for. */
export function exitingComponent(
  context: TaskContext,
  { member, components = [], settings = {} }: MemberStatus,
): Outcome | undefined {
  const exiting = components.find(
    ({ name, keepsExiting }) =>
      keepsExiting && differingSettings(settings, wantedRevisions(context), settingsOf(name)).length === 0,
  );
  if (!exiting) return undefined;
  const hint = `If a setting is the cause, mend it and run \`slipway apply\`. \`slipway diagnose ${context.cluster.name}\` gathers the logs.`;
  return failed('ComponentFailed', `${exiting.name} on ${member} ${exiting.problem}`, hint);
}
