// The fields of kOps that a spec has no place for, and why.

import { INLINE_POLICY } from '../shared/access';
import { NOT_IN_CATALOGUE } from '../shared/addons';
import type { Reasons } from '../shared/field';
import { NO_SSH } from '../shared/machines';

const OF_MACHINES: Reasons = {
  'hooks packages sysctlParameters': "do this in the group's userData or files",
  'containerd docker containerRuntime': 'Slipway installs and configures containerd',
  updatePolicy: 'machines get updates by being replaced, with `slipway roll`',
  warmPool: 'groups have no warm pool',
};

export const CLUSTER_REASONS: Reasons = {
  ...OF_MACHINES,
  channel: 'Slipway has no channels: it picks images and add-on versions itself',
  'configBase configStore keyStore secretStore': "state and keys are kept in the stack's table and bucket",
  'sshAccess sshKeyName': [NO_SSH, 'access'],
  'topology.bastion': [`there is no bastion: ${NO_SSH}`, 'access'],
  nodePortAccess: ["node ports are closed; open them with a group's securityGroups", 'access'],
  assets: ['spec.network.mirror serves downloads, with a layout of its own', 'egress'],
  additionalPolicies: [INLINE_POLICY, 'access'],
  additionalSans: ["the API's certificate has the names of spec.dns and of the load balancer", 'access'],
  isolateMasters: ['control-plane members are tainted nodes of the cluster', 'access'],
  nodeAuthorization: ['nodes join with short-lived tokens', 'access'],
  encryptionConfig: ['Slipway encrypts Secrets with a key of its own, and takes no other configuration', 'encryption'],
  masterInternalName: 'machines reach the API without a DNS record of their own',
  'gossipConfig dnsControllerGossipConfig': 'Slipway uses no gossip',
  'clusterDNSDomain kubeDNS': "CoreDNS runs with kubeadm's settings, for cluster.local",
  kubeControllerManager: 'set its flags in spec.controlPlane.controllerManager.extraArgs',
  kubeScheduler: 'set its flags in spec.controlPlane.scheduler.extraArgs',
  'kubeProxy cloudControllerManager': "this component runs with Slipway's settings",
  nodeTerminationHandler: 'Slipway drains a node itself before its machine ends',
  'karpenter nodeProblemDetector snapshotController': NOT_IN_CATALOGUE,
  'serviceAccountIssuerDiscovery podIdentityWebhook':
    'Slipway runs the issuer and the webhook for spec.iam.serviceAccounts',
  target: '`slipway export terraform` writes Terraform, and takes no settings from the spec',
  'ntp useHostCertificates': "machines keep their image's settings",
  DisableSubnetTags: 'Slipway decides the tags of subnets',
  project: 'only Google Cloud has projects',
};

export const GROUP_REASONS: Reasons = {
  ...OF_MACHINES,
  rootVolumeOptimization: "machines have EC2's default",
  rootVolumeDeleteOnTermination: 'a root volume ends with its machine',
  'autoscale autoscalePriority': 'the cluster-autoscaler add-on scales every group between its min and max',
  manager: 'every group is an Auto Scaling group',
  externalLoadBalancers: ['only workers join target groups of yours', 'access'],
  'capacityRebalance instanceInterruptionBehavior spotDurationInMinutes': 'Slipway decides how Spot capacity is used',
  'instanceProtection maxInstanceLifetime suspendProcesses': 'Slipway manages the Auto Scaling group',
  'cpuCredits detailedInstanceMonitoring tenancy': "machines have EC2's default",
  compressUserData: 'user data is a short stub, and the rest comes from the bucket',
  'guestAccelerators gcpProvisioningModel': 'this is a setting for Google Cloud',
};
