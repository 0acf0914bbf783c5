import type { Stage } from '../engine/task';
import { backupResources } from '../resources/backup';
import { ensureStage } from './shared/resource-tasks';

export const backupStoreStage: Stage = ensureStage('Backup store', backupResources);
