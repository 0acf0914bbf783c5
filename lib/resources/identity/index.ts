import type { Resource } from '../shared/resource';
import { agentBundle } from './agent-bundle';
import { clusterObjects } from './cluster-objects';
import { instanceProfile } from './instance-profile';
import { issuer } from './issuer';
import { oidcProvider } from './oidc-provider';
import { pki } from './pki';
import { machineRole } from './role';
import { serviceAccountRole } from './service-account-role';

export const identityResources: Resource[] = [
  machineRole,
  instanceProfile,
  pki,
  issuer,
  agentBundle,
  oidcProvider,
  serviceAccountRole,
  clusterObjects,
];
