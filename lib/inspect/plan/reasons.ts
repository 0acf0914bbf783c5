// Why machines are replaced, in the words of the spec. Pure.
import { launchTemplate } from '../../resources/compute/launch-template';
import { machineConfig } from '../../resources/compute/machine-config';
import type { Blueprint } from '../../resources/shared/resource';
import type { DecidedMachine, MachineDecision } from '../decision/machines';
import type { Change } from '../validation/changes';
import { type Difference, differences } from './differences';

export interface PlannedMachine extends Omit<DecidedMachine, 'cause' | 'action'> {
  action: DecidedMachine['action'] | 'restart';
}

/** The parts of a launch template and of a machine's configuration. One that is not here is shown by its own name. */
const WORDS: [RegExp, string][] = [
  [/\.cluster\.kubernetesVersion$/, 'Kubernetes version'],
  [/\.data\.ImageId$/, 'image'],
  [/\.data\.InstanceType$/, 'instance type'],
  [/\.data\.IamInstanceProfile/, 'IAM role'],
  [/\.data\.NetworkInterfaces$/, 'security groups or public address'],
  [/\.(data\.BlockDeviceMappings|volumes)$/, 'volumes'],
  [/\.data\.TagSpecifications$/, 'tags'],
  [/\.seed\.agent/, 'agent'],
  [/\.(seed|cluster)\.mirror$/, 'network.mirror'],
  [/\.seed\.(proxy|noProxy)$/, 'network.proxy'],
  [/\.seed\.trustedCas$/, 'trustedCas'],
  [/\.cluster\.registries$/, 'registries'],
  [/^\.onDemand/, 'onDemand'],
  [/\.cluster\.ecrPull$/, 'iam.ecrPull'],
  [/^\.labels/, 'labels'],
  [/^\.kubeletExtraArgs/, 'kubelet.extraArgs'],
  [/^\.controlPlane\.certSans$/, "names in the API's certificate"],
  [/^\.controlPlane\.oidc/, 'api.oidc'],
  [/^\.controlPlane\.extraArgs/, 'api.extraArgs'],
  [/^\.controlPlane\.auditPolicy$/, 'api.auditPolicy'],
];

/** Their values are short, and no secret. */
const WITH_VALUES = ['Kubernetes version', 'image', 'instance type'];

function wordsFor({ path, from, to }: Difference): string {
  const words = WORDS.find(([pattern]) => pattern.test(path))?.[1] ?? path.slice(1);
  return WITH_VALUES.includes(words) ? `${words} (${from} to ${to})` : words;
}

/** By group: what its machines are launched with. The template's own name and tags reach no machine. */
function launchSettings(cluster: Blueprint): Map<string, object> {
  const configs = new Map(machineConfig.desired(cluster).map(({ props }) => [props.group, props]));
  return new Map(
    launchTemplate.desired(cluster).map(({ key, props: { data, seed, spot = false, onDemand } }) => {
      const group = key.slice(key.indexOf('/') + 1);
      return [group, { ...configs.get(group), data, seed, spot, onDemand }];
    }),
  );
}

/** By group, for those in which this apply changes something: "a change of image (ami-1 to ami-2), labels". */
function changedSettings(before: Blueprint, after: Blueprint): Map<string, string> {
  const earlier = launchSettings(before);
  return new Map(
    [...launchSettings(after)].flatMap(([group, settings]): [string, string][] => {
      const words = new Set(differences('', earlier.get(group) ?? settings, settings).map(wordsFor));
      return words.size > 0 ? [[group, `a change of ${[...words].join(', ')}`]] : [];
    }),
  );
}

/** Gives the decision's machines their reasons, and the changes that cause them the same words. */
export function explain(
  before: Blueprint,
  after: Blueprint,
  decision: MachineDecision,
  changes: Change[],
): { machines: PlannedMachine[]; changes: Change[] } {
  const changed = changedSettings(before, after);
  const otherwise =
    decision.lost.length > 0
      ? `what it was launched with has gone, and is made again (${decision.lost.join(', ')})`
      : "an unfinished operation has changed its group's settings, and has not replaced it";
  const machines = decision.machines.map(({ cause, ...machine }) =>
    cause === 'template' ? { ...machine, reason: changed.get(machine.group) ?? otherwise } : machine,
  );
  const reworded = (change: Change): Change => {
    const [, group] = /^(?:launch-template|machine-config)\/(.+)$/.exec(change.key) ?? [];
    if (!group || change.action !== 'replace') return change;
    const rolls = machines.some((each) => each.group === group && each.action === 'replace');
    const effect = rolls ? "so the group's machines are replaced" : 'for machines that are launched later';
    return { ...change, detail: `${changed.get(group) ?? 'a new version'}, ${effect}` };
  };
  const restarts = decision.restarts.map(({ id, group, reason }) => ({
    id,
    group,
    action: 'restart' as const,
    reason,
  }));
  return { machines: [...restarts, ...machines], changes: changes.map(reworded) };
}
