import type { Stage } from '../engine/task';
import { computeResources } from '../resources/compute';
import { deleteStage } from './shared/delete-stage';

export const deleteMachines: Stage = deleteStage('Delete machines', computeResources);
