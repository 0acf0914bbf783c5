// InstanceGroups become the control plane and the worker groups.

import { zonesOf } from '../shared/cluster';
import type { Concern, ControlPlaneDraft, WorkerDraft } from '../shared/conversion';
import type { Field } from '../shared/field';
import { groupName, memberCount, NO_SSH, purchaseOf, targetGroupsOf, typesOf } from '../shared/machines';
import { type RoleSettings, readMachines, readRoleSettings } from './machines';
import type { KopsSubnet } from './network';

interface Surroundings {
  spec: Field;
  subnets: KopsSubnet[];
  settings: RoleSettings;
}

function subnetsOf(group: Field, subnets: KopsSubnet[]): KopsSubnet[] {
  const zones = zonesOf(group.at('zones'));
  const named = group
    .at('subnets')
    .items()
    .flatMap((item) => {
      const name = item.text();
      const found = subnets.find(({ alias }) => alias === name);
      return found ?? (name && item.refuse(`${name} is not among the Cluster's subnets`)) ?? [];
    }) as KopsSubnet[];
  const inZones = subnets.filter(({ zone }) => zones.length === 0 || zones.includes(zone ?? ''));
  const privates = inZones.filter(({ type }) => type === 'private');
  const chosen = named.length > 0 ? named : privates.length > 0 ? privates : inZones;
  for (const subnet of chosen) subnet.used = true;

  const address = group.at('associatePublicIp');
  if (address.flag() === false && chosen.some(({ type }) => type === 'public'))
    address.drop('machines in a public subnet get public addresses; use a private subnet', 'access');
  else if (address.flag() && chosen.every(({ type }) => type === 'private'))
    address.change('machines in a private subnet get no public address');
  return chosen;
}

const references = (subnets: KopsSubnet[]): string[] => [...new Set(subnets.map(({ reference }) => reference))];

/** A number, or a percentage of the group. */
function amount(fields: Field[], size: number, round: (share: number) => number): number | undefined {
  const field = fields.find(({ given }) => given);
  const percent = /^(\d+)%$/.exec(String(field?.value))?.[1];
  if (!field || !percent) return field?.count();
  field.accept();
  field.change("becomes a number of machines, from each group's minSize");
  return round((size * Number(percent)) / 100);
}

function readRollingUpdate(updates: Field[], size: number): WorkerDraft['rollingUpdate'] {
  const each = (key: string): Field[] => updates.map((update) => update.at(key));
  for (const field of each('drainAndTerminate'))
    if (field.flag() === false) field.drop('a roll always drains and replaces machines');
  const maxSurge = amount(each('maxSurge'), size, Math.ceil);
  const maxUnavailable = amount(each('maxUnavailable'), size, Math.floor);
  // kOps too takes one machine away when it may add none.
  return { maxSurge, maxUnavailable: maxSurge === 0 ? maxUnavailable || 1 : maxUnavailable };
}

function readTargetGroups(balancers: Field, hasVpc: boolean): string[] {
  const arns = balancers.items().map((balancer) => {
    balancer.at('loadBalancerName').drop('groups join target groups, and no classic load balancer', 'access');
    return balancer.at('targetGroupArn');
  });
  balancers.accept();
  for (const balancer of balancers.items()) balancer.dropRest('only targetGroupArn is read', 'access');
  return targetGroupsOf(arns, hasVpc);
}

function readWorkers(document: Field, names: Set<string>, { spec, subnets, settings }: Surroundings): WorkerDraft {
  const group = document.at('spec');
  const mixed = group.at('mixedInstancesPolicy');
  const listed = mixed.at('instances').items();
  const machineType = group.at('machineType');
  const instanceTypes = typesOf(listed.length > 0 ? listed : [machineType], 'worker');
  if (listed.length > 0 && !listed.some(({ value }) => value === machineType.text()))
    machineType.drop('mixedInstancesPolicy.instances replaces it, as in kOps');
  const hasPrice = group.at('maxPrice').given;
  group.at('maxPrice').drop('Spot machines cost at most the On-Demand price');
  const purchase = mixed.given
    ? purchaseOf(mixed.at('onDemandBase'), mixed.at('onDemandAboveBase'))
    : { spot: hasPrice || undefined };
  mixed.dropEach({
    instanceRequirements: 'list the types that fit in instanceTypes',
    'onDemandAllocationStrategy spotAllocationStrategy spotInstancePools': 'Slipway chooses among the types',
  });
  const [least, most] = [group.at('minSize').count(), group.at('maxSize').count()];
  const min = least ?? Math.min(2, most ?? 2);
  const chosen = references(subnetsOf(group, subnets));
  return {
    name: groupName(document.at('metadata.name').required(), names),
    instanceTypes,
    min,
    max: most ?? Math.max(2, min),
    ...purchase,
    targetGroupArns: readTargetGroups(group.at('externalLoadBalancers'), spec.at('networkID').given),
    subnets: chosen,
    rollingUpdate: readRollingUpdate([group.at('rollingUpdate'), spec.at('rollingUpdate')], min),
    ...readMachines(spec, group, 'worker', settings),
  };
}

/** Where each setting that members must share is in an InstanceGroup. */
const SHARED: [keyof ControlPlaneDraft, string, Concern?][] = [
  ['instanceType', 'machineType'],
  ['image', 'image'],
  ['volumeSize', 'rootVolumeSize'],
  ['volumeType', 'rootVolumeType'],
  ['volumeIops', 'rootVolumeIops'],
  ['volumeThroughput', 'rootVolumeThroughput'],
  ['tags', 'cloudLabels'],
  ['volumeKmsKeyId', 'rootVolumeEncryptionKey', 'encryption'],
  ['volumes', 'volumes'],
  ['instanceProfile', 'iam.profile', 'access'],
  ['securityGroups', 'additionalSecurityGroups', 'access'],
  ['labels', 'nodeLabels'],
  ['taints', 'taints'],
  ['files', 'fileAssets'],
  ['userData', 'additionalUserData'],
  ['kubelet', 'kubelet'],
];

function readControlPlane(
  groups: Field[],
  etcdMembers: number,
  { spec, subnets, settings }: Surroundings,
): ControlPlaneDraft {
  const chosen = groups.flatMap((group) => subnetsOf(group, subnets));
  const members = groups.map((group): ControlPlaneDraft => {
    const types = typesOf([group.at('machineType')], 'control-plane');
    if (types.length > 1) group.at('machineType').change('members have one type, and the first is used');
    group.dropEach({
      'maxPrice mixedInstancesPolicy': 'control-plane members run On-Demand, with one type',
      rollingUpdate: 'control-plane members are replaced one at a time',
    });
    return { instanceType: types[0], ...readMachines(spec, group, 'control-plane', settings) };
  });
  const [first = {}] = members;
  for (const [index, group] of groups.entries()) {
    for (const [key, path, concern] of SHARED) {
      if (JSON.stringify(members[index]?.[key]) === JSON.stringify(first[key])) continue;
      const field =
        key === 'securityGroups' && !group.at(path).given ? group.at('securityGroupOverride') : group.at(path);
      const message = `members share their settings, and those of ${groups[0]?.source.label} are used`;
      if (field.given) field.drop(message, concern);
      else field.change(message);
    }
  }
  const sizes = groups.map((group) => {
    const size = group.at('minSize').count() ?? 1;
    if ((group.at('maxSize').count() ?? size) !== size) group.at('maxSize').drop('the control plane has a fixed size');
    return size;
  });
  const count = memberCount(spec.at('etcdClusters'), sizes.reduce((sum, size) => sum + size, 0) || etcdMembers || 1);
  return { count, ...first, subnets: references(chosen) };
}

export function readGroups(
  spec: Field,
  documents: Field[],
  subnets: KopsSubnet[],
  etcdMembers: number,
): { controlPlane: ControlPlaneDraft; workers?: WorkerDraft[] } {
  const settings = readRoleSettings(spec);
  const members: Field[] = [];
  const workers: WorkerDraft[] = [];
  const names = new Set<string>();
  // By name, so that the order of files and documents does not change the result.
  for (const document of documents.toSorted((a, b) => `${a.source.label}`.localeCompare(`${b.source.label}`, 'en'))) {
    const field = document.at('spec.role').required();
    const role = field.choice('Node', 'Master', 'ControlPlane', 'control-plane', 'Bastion', 'APIServer');
    if (role === 'Node') workers.push(readWorkers(document, names, { spec, subnets, settings: settings.worker }));
    else if (role === 'Bastion') document.drop(`there is no bastion: ${NO_SSH}`, 'access');
    else if (role === 'APIServer') document.drop('API servers run only on the control-plane members');
    else {
      document.at('metadata.name').accept();
      members.push(document.at('spec'));
    }
  }
  const controlPlane = readControlPlane(members, etcdMembers, { spec, subnets, settings: settings['control-plane'] });
  if (documents.length > 0) return { controlPlane, workers };
  spec.change("no InstanceGroup was given, so the machines are Slipway's defaults. `kops get ig -o yaml` writes them");
  return { controlPlane };
}
