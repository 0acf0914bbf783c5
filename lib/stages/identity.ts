import type { Stage } from '../engine/task';
import { identityResources } from '../resources/identity';
import { ensureStage } from './shared/resource-tasks';

export const identity: Stage = ensureStage('Identity', identityResources);
