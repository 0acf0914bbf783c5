import type { Stage } from '../engine/task';
import { identityResources } from '../resources/identity';
import { deleteStage } from './shared/delete-stage';

export const deleteIdentity: Stage = deleteStage('Delete identity', identityResources);
