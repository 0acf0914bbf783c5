// Node groups, managed or not, become worker groups.

import { INLINE_POLICY } from '../shared/access';
import { tagsOf, zonesOf } from '../shared/cluster';
import type { WorkerDraft } from '../shared/conversion';
import type { Field, Reasons } from '../shared/field';
import {
  encrypted,
  groupName,
  imageOf,
  kubeletArgs,
  labelsOf,
  NO_ROLE_FOR_PODS,
  NO_SSH,
  profileOf,
  purchaseOf,
  securityGroupsOf,
  targetGroupsOf,
  typesOf,
} from '../shared/machines';
import { rootVolumeOf, rootVolumeSize } from '../shared/root-volume';
import { groupsOf, type Layout, NEEDS_ID } from './network';

const REASONS: Reasons = {
  propagateASGTags: "a group's labels and taints are always among its tags, for the autoscaler",
  'instanceName instancePrefix': 'Slipway names the machines',
  'volumeName ebsOptimized': "machines have their image's and EC2's default",
  overrideBootstrapCommand: "it joins an EKS cluster; Slipway's agent joins this one",
  launchTemplate: [
    "Slipway makes the launch template: copy its type, groups and keys into the group's fields",
    'access',
  ],
  instanceSelector: 'list the types that fit in instanceTypes',
  'iam.attachPolicy': [INLINE_POLICY, 'access'],
  'iam.instanceRoleARN iam.instanceRoleName': [
    'Slipway makes the role, unless instanceProfile names a profile of yours',
    'access',
  ],
  'iam.instanceRolePermissionsBoundary': ['all roles share spec.iam.permissionsBoundary', 'access'],
  classicLoadBalancerNames: ['groups join target groups, and no classic load balancer', 'access'],
  'asgMetricsCollection asgSuspendProcesses maxInstanceLifetime nodeRepairConfig':
    'Slipway manages the Auto Scaling group',
  'cpuCredits enableDetailedMonitoring placement efaEnabled enclaveEnabled capacityReservation instanceMarketOptions':
    "machines have EC2's default",
  'bottlerocket releaseVersion containerRuntime clusterDNS': 'Slipway sets up the machine',
  'instancesDistribution.maxPrice': 'Spot machines cost at most the On-Demand price',
  'instancesDistribution.spotInstancePools instancesDistribution.spotAllocationStrategy instancesDistribution.capacityRebalance':
    'Slipway chooses among the types',
};

function readSize(group: Field): { min: number; max: number } {
  const desired = group.at('desiredCapacity');
  const [wanted, least, most] = [desired.count(), group.at('minSize').count(), group.at('maxSize').count()];
  const min = least ?? Math.min(wanted ?? 2, most ?? Infinity);
  if (wanted !== undefined && wanted !== min) desired.change(`a group starts with its min, which is ${min}`);
  return { min, max: most ?? Math.max(min, wanted ?? 0) };
}

/** Without `privateNetworking`, eksctl puts a group in the public subnets. */
function readPlacement(group: Field, layout: Layout): Pick<WorkerDraft, 'zones' | 'subnets'> {
  const type = group.at('privateNetworking').flag() ? 'private' : 'public';
  layout.hasPrivateGroup ||= type === 'private';
  const zones = zonesOf(group.at('availabilityZones'));
  const named = group
    .at('subnets')
    .items()
    .flatMap((item) => {
      const name = item.text();
      const matches = layout.subnets.filter(({ alias, id }) => name === alias || name === id);
      const found = matches.find((each) => each.type === type) ?? matches[0];
      if (found) return found.id ?? `${found.type}-${found.zone}`;
      if (name && layout.aliases.includes(name)) return item.drop(NEEDS_ID) ?? [];
      if (!name?.startsWith('subnet-')) return (name && item.refuse(`${name} is not among vpc.subnets`)) || [];
      layout.subnets.push({ id: name });
      return name;
    });
  if (named.length > 0) return { subnets: [...new Set(named)] };
  if (type === 'private') return { zones };
  if (layout.zones.length > 0)
    return { subnets: (zones.length > 0 ? zones : layout.zones).map((zone) => `public-${zone}`) };
  const publics = layout.subnets.filter((each) => each.type === 'public');
  if (publics.length === 0)
    group.at('privateNetworking').change('the group is private, because no public subnet is listed');
  return { zones, subnets: publics.map(({ id, zone }) => id ?? `public-${zone}`) };
}

/** A list of `{key, value, effect}`, or a map from a key to `value:Effect`. */
function readTaints(taints: Field): string[] {
  if (!Array.isArray(taints.value))
    return taints.entries().flatMap((entry) => {
      const text = entry.text();
      return text ? `${entry.key}${text.includes(':') ? `=${text}` : `:${text}`}`.replace('=:', ':') : [];
    });
  return taints.items().map((taint) => {
    const value = taint.at('value').text();
    const effect = taint.at('effect').required().choice('NoSchedule', 'PreferNoSchedule', 'NoExecute');
    return `${taint.at('key').required().text()}${value ? `=${value}` : ''}:${effect}`;
  });
}

function readImage(group: Field): string | undefined {
  const [family, image] = [group.at('amiFamily'), group.at('ami')];
  image.drop('an image for EKS joins only EKS, so the newest plain image is used');
  return /^AmazonLinux2023$/i.test(family.text() ?? 'AmazonLinux2023') ? undefined : imageOf(family);
}

/** NVIDIA's GPUs, and AWS's own Inferentia and Trainium. */
const ACCELERATED = /^(?:g(?!4ad)r?\d|p\d|inf\d|trn\d)/;

function noteAccelerators(field: Field, types: string[]): void {
  const type = types.find((each) => ACCELERATED.test(each));
  if (!type) return;
  field.change(
    `eksctl gives ${type} an image with drivers for its GPU or accelerator, and a device plugin. Here it gets a plain image, on which pods cannot use it: install the drivers with the group's image or userData, and the plugin under spec.addons`,
  );
}

function readVolumes(group: Field, key: string | undefined): WorkerDraft['volumes'] {
  return group
    .at('additionalVolumes')
    .items()
    .map((volume) => {
      const name = volume.at('volumeName').required();
      const mountPath = `/mnt/${name.text()?.split('/').at(-1)}`;
      name.change(`is formatted and mounted at ${mountPath}: every volume is`);
      encrypted(volume.at('volumeEncrypted'));
      if (volume.at('volumeKmsKeyID').text() !== key)
        volume.at('volumeKmsKeyID').drop("a group's volumes share one key", 'encryption');
      volume.at('snapshotID').drop('a volume starts empty');
      const type = volume.at('volumeType').choice('gp3', 'gp2', 'io1', 'io2', 'st1', 'sc1') ?? 'gp3';
      const iops = type === 'gp3' || type.startsWith('io') ? volume.at('volumeIOPS').count() : undefined;
      return {
        size: volume.at('volumeSize').count() ?? 80,
        mountPath,
        type,
        iops: iops ?? (type.startsWith('io') ? 100 : undefined),
        throughput: type === 'gp3' ? volume.at('volumeThroughput').count() : undefined,
      };
    });
}

function readRole(iam: Field): Pick<WorkerDraft, 'instanceProfile' | 'policyArns'> {
  if (iam.at('instanceProfileARN').given) return { instanceProfile: profileOf(iam.at('instanceProfileARN')) };
  const arns = iam
    .at('attachPolicyARNs')
    .items()
    .flatMap((item) => {
      const arn = item.text();
      return (/:aws:policy\/AmazonEKS/.test(arn ?? '') ? item.drop('only nodes of EKS need this policy') : arn) ?? [];
    });
  if (arns.length > 0) iam.at('attachPolicyARNs').change(`is attached to the machines, but ${NO_ROLE_FOR_PODS}`);
  return { policyArns: [...new Set(arns)] };
}

function readAccessSettings(group: Field): void {
  const ssh = group.at('ssh');
  const isOn =
    ssh.at('allow').flag() ?? ['publicKey', 'publicKeyName', 'publicKeyPath'].some((key) => ssh.at(key).given);
  ssh.drop(NO_SSH, isOn ? 'access' : undefined);
  for (const field of ['withShared', 'withLocal'].map((key) => group.at('securityGroups').at(key)))
    if (field.flag() === false) field.drop("machines always have Slipway's own group", 'access');
  if (group.at('disableIMDSv1').flag() === false) group.at('disableIMDSv1').change('machines require IMDSv2');
  if (group.at('disablePodIMDS').flag() === false) group.at('disablePodIMDS').change(NO_ROLE_FOR_PODS);
  encrypted(group.at('volumeEncrypted'));
}

function readRollingUpdate(update: Field, size: number): WorkerDraft['rollingUpdate'] {
  const percentage = update.at('maxUnavailablePercentage');
  const share = percentage.count();
  if (share === undefined) return { maxUnavailable: update.at('maxUnavailable').count() };
  percentage.change("becomes a number of machines, from the group's min");
  return { maxUnavailable: Math.max(1, Math.floor((size * share) / 100)) };
}

function readGroup(group: Field, layout: Layout, names: Set<string>, clusterTags: Field): WorkerDraft {
  const mixed = group.at('instancesDistribution');
  if (group.at('instanceType').value === 'mixed') group.at('instanceType').accept();
  const listed = [...group.at('instanceTypes').items(), ...mixed.at('instanceTypes').items()];
  const types = typesOf(listed.length > 0 ? listed : [group.at('instanceType')], 'worker');
  noteAccelerators(listed[0] ?? group.at('instanceType'), types);
  const purchase = group.at('spot').flag()
    ? { spot: true }
    : purchaseOf(mixed.at('onDemandBaseCapacity'), mixed.at('onDemandPercentageAboveBaseCapacity'));
  const size = readSize(group);
  const maxPods = group.at('maxPodsPerNode').count();
  const keys = [group, ...group.at('additionalVolumes').items()].map((volume) => volume.at('volumeKmsKeyID'));
  const volumeKmsKeyId = keys.find(({ given }) => given)?.text();
  const commands = group
    .at('preBootstrapCommands')
    .items()
    .flatMap((command) => command.content() ?? []);
  readAccessSettings(group);
  const worker: WorkerDraft = {
    name: groupName(group.at('name'), names),
    instanceTypes: types.length > 0 ? types : ['m5.large'],
    ...size,
    ...purchase,
    targetGroupArns: targetGroupsOf(group.at('targetGroupARNs').items(), layout.borrows),
    ...readPlacement(group, layout),
    rollingUpdate: readRollingUpdate(group.at('updateConfig'), size.min),
    image: readImage(group),
    ...rootVolumeOf(rootVolumeSize(group.at('volumeSize'), 80), {
      type: group.at('volumeType'),
      iops: group.at('volumeIOPS'),
      throughput: group.at('volumeThroughput'),
    }),
    volumeKmsKeyId,
    volumes: readVolumes(group, volumeKmsKeyId),
    ...readRole(group.at('iam')),
    securityGroups: securityGroupsOf(group.at('securityGroups.attachIDs').items(), layout.borrows),
    tags: tagsOf(group.at('tags'), clusterTags),
    labels: labelsOf(group.at('labels'), 'worker'),
    taints: readTaints(group.at('taints')),
    userData: commands.map((command) => (command.startsWith('#!') ? command : `#!/bin/bash\n${command.trimEnd()}\n`)),
    kubelet: {
      extraArgs: { ...(maxPods && { 'max-pods': `${maxPods}` }), ...kubeletArgs(group.at('kubeletExtraConfig')) },
    },
  };
  group.dropEach(REASONS);
  return worker;
}

export function readWorkers(root: Field, layout: Layout): WorkerDraft[] {
  const names = new Set<string>();
  return groupsOf(root).flatMap((group) => {
    if (/^Windows/i.test(group.at('amiFamily').text() ?? '')) return group.drop('Slipway runs no Windows nodes') ?? [];
    if (group.at('outpostARN').given || !group.at('localZones').isEmpty)
      return group.drop('Slipway runs machines only in the availability zones of a region') ?? [];
    return readGroup(group, layout, names, root.at('metadata.tags'));
  });
}
