// The audit logs that deleted clusters have left.
import { auditLogGroup } from '../../resources/audit/audit-log-group';
import { clusterIdOfLogGroup, deleteLogGroup, listLogGroups, logGroupName } from '../../resources/audit/log-groups';
import { leftover } from '../../resources/kubernetes/leftover';
import { done, type Observed } from '../../resources/shared/resource';
import { copiedRecordIds } from '../../store/bucket/record-copy';

/** Only the purge of a name that has no cluster removes these. One whose record has a copy lives, whatever the table says. */
export const earlierAuditLogs = leftover<Observed>({
  kind: 'earlier-audit-log',

  async observe({ cluster }) {
    const names = (await listLogGroups(logGroupName(cluster.stack, cluster.name))).map((group) => group.logGroupName);
    const living = names.length > 0 ? (await copiedRecordIds(cluster.name)).filter((id) => id !== cluster.id) : [];
    return names
      .filter((id) => !living.includes(clusterIdOfLogGroup(id)))
      .map((id) => ({ id, label: `log group ${id}` }));
  },

  remove: (_context, { id }) => deleteLogGroup(id).then(() => done),
  removeAfter: [],
  permissions: auditLogGroup.permissions,
});
