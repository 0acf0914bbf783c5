import type { Resource } from '../shared/resource';
import { externalDnsRecords } from './dns-records';
import { kubernetesInterface } from './interfaces';
import { kubernetesLoadBalancer, kubernetesTargetGroup } from './load-balancers';
import { kubernetesSecurityGroup } from './security-groups';
import { kubernetesVolume } from './volumes';

export const kubernetesResources: Resource[] = [
  externalDnsRecords,
  kubernetesLoadBalancer,
  kubernetesTargetGroup,
  kubernetesSecurityGroup,
  kubernetesInterface,
  kubernetesVolume,
];
