import type { Stage } from '../engine/task';
import { identityResources } from '../resources/identity';
import { stagedFilesResource } from '../resources/identity/staged-files';
import { deleteStage } from './shared/delete-stage';

export const deleteIdentity: Stage = deleteStage('Delete identity', [...identityResources, stagedFilesResource]);
