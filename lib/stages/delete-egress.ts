import type { Stage } from '../engine/task';
import { egressResources } from '../resources/network';
import { deleteStage } from './shared/delete-stage';

export const deleteEgress: Stage = deleteStage('Delete egress', egressResources);
