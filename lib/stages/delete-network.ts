import type { Stage } from '../engine/task';
import { kubernetesSecurityGroup } from '../resources/kubernetes/security-groups';
import { egressResources, networkResources } from '../resources/network';
import { deleteStage } from './shared/delete-stage';

export const deleteNetwork: Stage = deleteStage('Delete network', [
  ...networkResources.filter((resource) => !egressResources.includes(resource)),
  kubernetesSecurityGroup,
]);
