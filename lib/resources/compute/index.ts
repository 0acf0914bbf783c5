import type { Resource } from '../shared/resource';
import { componentSettings } from './component-settings';
import { controlPlaneSettings } from './control-plane-settings';
import { etcdVolume } from './etcd-volume';
import { instanceGroup } from './instance-group';
import { launchTemplate } from './launch-template';
import { machineConfig } from './machine-config';
import { memberAddress } from './member-address';
import { networkInterface } from './network-interface';
import { trustedCas } from './trusted-cas';

/** The members' fixed places in the network. */
export const memberAddressResources: Resource[] = [networkInterface, memberAddress];

export const machineResources: Resource[] = [
  etcdVolume,
  controlPlaneSettings,
  componentSettings,
  trustedCas,
  machineConfig,
  launchTemplate,
  instanceGroup,
];

export const computeResources: Resource[] = [...memberAddressResources, ...machineResources];
