// The parts of a group of machines that the formats have in common.
import { kubeletFlagProblem } from '../../spec/checks/flags';
import { machineFieldsSchema, targetGroupArn } from '../../spec/sections/machines';
import { LIMITS } from '../../spec/values/limits';
import { claim, slug, textMap } from './cluster';
import type { WorkerDraft } from './conversion';
import type { Field } from './field';

export type Role = 'control-plane' | 'worker';

export const ALWAYS_ENCRYPTED = 'Slipway encrypts every volume';
export const NO_SSH = 'machines have no SSH; `slipway shell` reaches them through SSM';
export const NO_ROLE_FOR_PODS =
  "pods cannot take their machine's role, and get their own from spec.iam.serviceAccounts";

/** Families that newer regions never had, and their successors. */
const SUCCESSORS: Record<string, string> = { m1: 'm5', m2: 'r5', m3: 'm5', c1: 'c5', c3: 'c5', r3: 'r5', t1: 't3' };

function isTooSmall(family: string, size: string, role: Role): boolean {
  if (role === 'worker') return size === 'nano';
  // Outside the burstable families, a medium has one vCPU.
  const hasOneCpu = size === 'small' ? !/^t[3-9]/.test(family) : size === 'medium' && !/^t\d/.test(family);
  return size === 'nano' || size === 'micro' || hasOneCpu;
}

/** The type, or the nearest one that can run the role. */
export function usableType(field: Field, type: string, role: Role): string {
  const [family = '', size = ''] = type.split('.');
  const successor = Object.hasOwn(SUCCESSORS, family) ? SUCCESSORS[family] : undefined;
  const tooSmall = isTooSmall(family, size, role);
  if (!tooSmall && !successor) return type;
  const smallest = /^(?:a1|[a-z]+\d+g)/.test(family) ? 't4g.medium' : 't3.medium';
  const usable =
    tooSmall || !size.endsWith('large')
      ? smallest
      : `${successor}.${size.replace(/^8x/, family === 'c3' ? '9x' : '8x')}`;
  const need = role === 'worker' ? 'a node, which needs 1 GiB' : 'kubeadm, which needs 2 vCPUs and 2 GiB';
  field.change(`${type} becomes ${usable}: it is ${tooSmall ? `too small for ${need}` : 'of a retired generation'}`);
  return usable;
}

/** From fields that each hold a type, or several with commas between. */
export function typesOf(fields: Field[], role: Role): string[] {
  const types = fields.flatMap((field) =>
    (field.text()?.split(',') ?? []).map((type) => usableType(field, type.trim(), role)),
  );
  return [...new Set(types)];
}

/** The nearest image that Slipway can set up. Undefined is Amazon Linux 2023, the default. */
export function imageOf(field: Field): string | undefined {
  const given = field.text();
  if (given === undefined) return undefined;
  if (/^ami-[0-9a-f]{8,17}$/.test(given)) {
    if (field.conversion.moves) return field.change('becomes al2023: an image id holds only in its own region');
    field.change(
      'is kept, but must be built on Amazon Linux 2023, or Ubuntu 22.04 or later. Remove `image` to use the default',
    );
    return given;
  }
  const ubuntu = /26\.?04|resolute/i.test(given) ? 'ubuntu-26.04' : 'ubuntu-24.04';
  const image = /ubuntu|debian|099720109477/i.test(given) ? ubuntu : undefined;
  field.change(`becomes the newest ${image ?? 'al2023'} image: Slipway sets up Amazon Linux 2023 and Ubuntu LTS`);
  return image;
}

export function groupName(field: Field, taken: Set<string>, given: string | undefined = field.text()): string {
  const wanted = slug(slug(given ?? '').slice(0, 60)).replace(/^control-plane(?:-\d+)?$/, 'workers-$&') || 'workers';
  const name = claim(wanted, taken);
  if (given && name !== given) field.change(`becomes ${name}: a group's name is a DNS label that no other group has`);
  return name;
}

export function memberCount(field: Field, given: number): 1 | 3 | 5 {
  const count = given <= 1 ? 1 : given <= 3 ? 3 : 5;
  if (count !== given)
    field.change(`${given} control-plane machines become ${count}: etcd runs with 1, 3 or 5 members`);
  return count;
}

export function encrypted(field: Field): void {
  if (field.flag() === false) field.change(ALWAYS_ENCRYPTED);
}

export function labelsOf(field: Field, role: Role): Record<string, string> {
  return textMap(field, (key, value) => {
    if (role === 'worker' && key === 'node-role.kubernetes.io/control-plane') return 'a worker cannot have this label';
    if (role !== 'worker' && key === 'kops.k8s.io/instancegroup') return 'the members share one set of labels';
    const isValid = machineFieldsSchema.shape.labels.safeParse({ [key]: value }).success;
    return isValid ? undefined : 'this is not a valid Kubernetes label';
  });
}

/** An instance profile is found by its name, so an ARN with a made-up account still serves. */
export function profileOf(field: Field): string | undefined {
  const given = field.text();
  if (!given?.includes('/') || machineFieldsSchema.shape.instanceProfile.safeParse(given).success) return given;
  const name = given.split('/').at(-1);
  field.change(`is not a valid ARN, so the profile goes by its name, ${name}`);
  return name;
}

/** A security group cannot be used outside its VPC, so in a cluster with a new VPC it needs the owner's attention. */
export function securityGroupsOf(fields: Field[], hasVpc: boolean): string[] {
  const ids = new Set<string>();
  for (const field of fields) {
    const id = field.text();
    if (id === undefined || ids.has(id)) continue;
    if (!/^sg-[0-9a-z]+$/.test(id)) field.drop('this is not the id of a security group', 'access');
    else if (ids.size === 4) field.drop("there is room for four groups beside Slipway's own", 'access');
    else {
      ids.add(id);
      if (!hasVpc) field.change('is kept, but works only in its own VPC: set spec.network.vpcId, or remove it');
    }
  }
  return [...ids];
}

/** From Auto Scaling's own two numbers, which make a group all On-Demand unless they say otherwise. */
export function purchaseOf(baseField: Field, percentField: Field): Pick<WorkerDraft, 'spot' | 'onDemand'> {
  const [base, percent] = [baseField.count() ?? 0, percentField.count() ?? 100];
  if (percent >= 100) return {};
  return { spot: true, onDemand: { base: base || undefined, percent: percent || undefined } };
}

/** Like a security group, a target group belongs to its VPC. */
export function targetGroupsOf(fields: Field[], hasVpc: boolean): string[] {
  const arns = new Set<string>();
  for (const field of fields) {
    const arn = field.text();
    if (arn === undefined || arns.has(arn)) continue;
    if (!targetGroupArn.safeParse(arn).success) field.drop("this is not a target group's ARN", 'access');
    else if (arns.size === LIMITS.targetGroups) field.drop(`a group has at most ${LIMITS.targetGroups}`, 'access');
    else {
      arns.add(arn);
      if (!hasVpc) field.change('is kept, but works only in its own VPC: set spec.network.vpcId, or remove it');
    }
  }
  return [...arns];
}

/** A setting's value as a flag takes it: lists and maps with commas between their entries. */
export function flagValue(field: Field, separator = '='): string | undefined {
  if (Array.isArray(field.value)) return field.texts().join(',') || undefined;
  if (typeof field.value === 'boolean') return String(field.flag());
  if (typeof field.value !== 'object' || !field.given) return field.text();
  const pairs = Object.entries(textMap(field, () => undefined));
  return pairs.map(([key, value]) => `${key}${separator}${value}`).join(',') || undefined;
}

export const kebab = (name: string): string =>
  name.replace(/(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, '-').toLowerCase();

export const OLD_GATES =
  'feature gates come and go with versions, and an unknown one stops the program: set it in extraArgs';

/** The settings that today's kubelet has a flag for, by their names in kOps and in a KubeletConfiguration. */
const KUBELET_FLAGS = new Map([
  ...`allowedUnsafeSysctls containerLogMaxFiles containerLogMaxSize cpuCFSQuota cpuCFSQuotaPeriod cpuManagerPolicy
    eventBurst eventQPS evictionHard evictionMaxPodGracePeriod evictionMinimumReclaim evictionPressureTransitionPeriod
    evictionSoft evictionSoftGracePeriod failSwapOn kubeReserved maxPods nodeStatusUpdateFrequency readOnlyPort
    registryBurst runtimeRequestTimeout seccompDefault serializeImagePulls systemReserved tlsCipherSuites tlsMinVersion
    topologyManagerPolicy volumeStatsAggPeriod`
    .split(/\s+/)
    .map((name) => [name, kebab(name)] as const),
  ['imageGCHighThresholdPercent', 'image-gc-high-threshold'],
  ['imageGCLowThresholdPercent', 'image-gc-low-threshold'],
  ['logLevel', 'v'],
  ['podPidsLimit', 'pod-max-pids'],
  ['registryPullQPS', 'registry-qps'],
]);

export function kubeletArgs(settings: Field): Record<string, string> {
  const args: Record<string, string> = {};
  for (const field of settings.entries().filter(({ settled }) => !settled)) {
    const flag = KUBELET_FLAGS.get(field.key);
    const value = flag && flagValue(field, /^eviction(?:Hard|Soft)$/.test(field.key) ? '<' : '=');
    const problem = flag && value && kubeletFlagProblem(flag, value);
    if (field.key === 'featureGates') field.drop(OLD_GATES);
    else if (!flag)
      field.drop('Slipway configures this part of the kubelet', /auth/i.test(field.key) ? 'access' : undefined);
    else if (problem) field.drop(problem);
    else if (value) args[flag] = value;
  }
  return args;
}
