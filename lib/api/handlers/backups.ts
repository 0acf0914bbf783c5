import { requireCluster } from '../../inspect/record/refusal';
import { startOperation } from '../../operations/requests';
import { getLastCluster } from '../../store/table/clusters';
import { clusterIdsWithBackups, mergedBackups, requireOwnBackup, timeOfBackup } from '../own-backups';
import { pageAnswer, pageRequest } from '../paging';
import type { Handler } from '../request';
import { backupView, operationView } from '../views';

export const listBackups: Handler<'listBackups'> = async ({ params: { name }, query }) => {
  const clusterIds = await clusterIdsWithBackups(name);
  if (clusterIds.length === 0 && !(await getLastCluster(name))) await requireCluster(name);
  return pageAnswer(await mergedBackups(clusterIds, pageRequest(query)), backupView, timeOfBackup);
};

export const restoreCluster: Handler<'restoreCluster'> = async ({ params: { name }, body, requester }) => {
  if (body.backup) await requireOwnBackup(name, body.backup);
  return operationView(await startOperation(name, 'restore', requester, body));
};

export const drillCluster: Handler<'drillCluster'> = async ({ params: { name }, body, requester }) => {
  if (body.backup) await requireOwnBackup(name, body.backup);
  return operationView(await startOperation(name, 'drill', requester, body));
};
