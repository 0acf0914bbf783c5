import type { Stage } from '../engine/task';
import { auditLogGroup } from '../resources/audit/audit-log-group';
import { backupResources } from '../resources/backup';
import { ensureStage } from './shared/resource-tasks';

export const backupStoreStage: Stage = ensureStage('Backup store', [...backupResources, auditLogGroup]);
