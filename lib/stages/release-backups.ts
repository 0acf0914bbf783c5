import type { Stage } from '../engine/task';
import { auditLogGroup } from '../resources/audit/audit-log-group';
import { backupResources } from '../resources/backup';
import { deleteStage, ofEarlierClusters } from './shared/delete-stage';

export const releaseBackups: Stage = deleteStage('Release backups', [
  ...backupResources,
  auditLogGroup,
  ...ofEarlierClusters,
]);
