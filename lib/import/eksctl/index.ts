// eksctl's ClusterConfig. EKS runs the control plane; here it is three machines of the cluster's own.

import { NOT_IN_CATALOGUE } from '../shared/addons';
import { clusterName, regionOf, tagsOf, versionOf } from '../shared/cluster';
import type { Draft, SpecDraft } from '../shared/conversion';
import type { Field, Reasons } from '../shared/field';
import { readAccess, readIam, readServer } from './access';
import { readAddons } from './addons';
import { readWorkers } from './groups';
import { readEndpoints, readLayout, readNetwork } from './network';

const EKS_ONLY = 'this is a feature of EKS';

const REASONS: Reasons = {
  secretsEncryption: ['Slipway encrypts Secrets with a key of its own, and not with a KMS key of yours', 'encryption'],
  'fargateProfiles autoModeConfig': `${EKS_ONLY}: its pods need a group under spec.workers`,
  'outpost localZones': 'Slipway runs machines only in the availability zones of a region',
  remoteNetworkConfig: [`${EKS_ONLY}: only machines of the cluster's groups join`, 'access'],
  cloudWatch: 'spec.api.auditLogs ships the audit log, and the other logs stay on the members',
  'karpenter gitops git': NOT_IN_CATALOGUE,
  kubeControllerManagerConfig: 'set its flags in spec.controlPlane.controllerManager.extraArgs',
  kubeSchedulerConfig: 'set its flags in spec.controlPlane.scheduler.extraArgs',
  'upgradePolicy controlPlaneScalingConfig zonalShiftConfig capabilities addonsConfig status': EKS_ONLY,
  'metadata.forceUpdateVersion metadata.rollbackConfig': EKS_ONLY,
  'metadata.annotations': "a spec's metadata has only a name",
};

export function readEksctl(root: Field): Draft {
  root.at('apiVersion').accept();
  if (root.at('kind').text() !== 'ClusterConfig') throw root.at('kind').error('must be ClusterConfig');
  const metadata = root.at('metadata');
  const name = clusterName(metadata.at('name'));
  const region = regionOf(metadata.at('region'), metadata.at('region').text() ?? '');
  const addons = readAddons(root);
  const layout = readLayout(root);
  const workers = readWorkers(root, layout);
  root.at('kind').change("EKS's control plane becomes three members that run in your account");
  const spec: SpecDraft = {
    region,
    kubernetesVersion: versionOf(metadata.at('version')),
    tags: tagsOf(metadata.at('tags')),
    network: readNetwork(root, layout),
    api: { ...readEndpoints(root, layout), ...readServer(root) },
    controlPlane: { count: 3 },
    workers,
    ...readAccess(root),
    iam: readIam(root.at('iam')),
    addons,
  };
  root.dropEach(REASONS);
  return { name, spec };
}
