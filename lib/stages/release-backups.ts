import type { Stage } from '../engine/task';
import { backupResources } from '../resources/backup';
import { deleteStage } from './shared/delete-stage';
import { earlierBackups } from './shared/kept-backups';

export const releaseBackups: Stage = deleteStage('Release backups', [...backupResources, earlierBackups]);
