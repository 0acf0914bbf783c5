import type { Stage } from '../engine/task';
import { kubernetesResources } from '../resources/kubernetes';
import { kubernetesSecurityGroup } from '../resources/kubernetes/security-groups';
import { deleteStage } from './shared/delete-stage';

/** Its security groups go with the network, whose rules name them. */
export const deleteWhatKubernetesMade: Stage = deleteStage(
  'Delete what Kubernetes made',
  kubernetesResources.filter((resource) => resource !== kubernetesSecurityGroup),
);
