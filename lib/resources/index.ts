import { auditLogGroup } from './audit/audit-log-group';
import { backupResources } from './backup';
import { computeResources } from './compute';
import { dnsResources } from './dns';
import { identityResources } from './identity';
import { stagedFilesResource } from './identity/staged-files';
import { kubernetesResources } from './kubernetes';
import { loadBalancerResources } from './load-balancer';
import { networkResources } from './network';
import type { Resource } from './shared/resource';

/** All that a spec can ask for. */
export const wantedResources: Resource[] = [
  ...networkResources,
  ...identityResources,
  ...backupResources,
  auditLogGroup,
  ...loadBalancerResources,
  ...dnsResources,
  ...computeResources,
];

/** With what Kubernetes makes for itself, and the staged downloads. No plan or validation looks at those. */
export const allResources: Resource[] = [...wantedResources, ...kubernetesResources, stagedFilesResource];
