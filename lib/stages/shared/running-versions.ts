// Keeps the record's versions true while an operation changes them.

import type { Run } from '../../engine/task';
import { groupsOf, isLeaving } from '../../inspect/machines/instances';
import { upgradeOf, versionOfNode, versionsAmong } from '../../inspect/record/versions';
import type { MemberStatus } from '../../protocol/reports';

export async function noteRunningVersions(run: Run, { nodes = [] }: MemberStatus): Promise<void> {
  const upgrade = upgradeOf(run.record);
  const first = nodes.find((node) => node.role === 'control-plane' && versionOfNode(node) === upgrade?.to);
  if (upgrade && first && !upgrade.startedOn) await run.saveLifecycle('upgrade', { ...upgrade, startedOn: first.name });

  const groups = await groupsOf(run);
  const groupOf = new Map(
    groups.flatMap(({ name, instances }) => instances.filter((each) => !isLeaving(each)).map(({ id }) => [id, name])),
  );
  const runningVersions = versionsAmong(
    nodes.map((node) => ({ version: versionOfNode(node), group: groupOf.get(node.instanceId ?? '') })),
  );
  if (runningVersions && runningVersions.join() !== run.record.runningVersions?.join()) {
    await run.update({ runningVersions });
  }
}
