import type { Resource } from '../shared/resource';
import { controlPlaneSettings } from './control-plane-settings';
import { etcdVolume } from './etcd-volume';
import { instanceGroup } from './instance-group';
import { launchTemplate } from './launch-template';
import { machineConfig } from './machine-config';
import { memberAddress } from './member-address';
import { networkInterface } from './network-interface';

export const computeResources: Resource[] = [
  networkInterface,
  memberAddress,
  etcdVolume,
  controlPlaneSettings,
  machineConfig,
  launchTemplate,
  instanceGroup,
];
