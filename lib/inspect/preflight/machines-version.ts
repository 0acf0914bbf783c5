import { messageOf } from '../../failure';
import { clusterGroups } from '../../resources/compute/cluster-groups';
import { versionOfGroup } from '../../resources/compute/placement';
import { workerGroups } from '../../spec/groups';
import { compareVersions, isExactVersion, minorOf, skewProblem } from '../../spec/versions';
import type { StackSettings } from '../../stack-settings';
import type { Upgrade } from '../../store/table/lifecycle';
import type { ResolvedMachines } from '../../store/table/records';
import { newcomersOf } from '../machines/newcomers';
import { allows, noWayBack, upgradeOf } from '../record/versions';
import type { Findings, PreflightInput } from './types';

const PATH = 'spec.kubernetesVersion';
const TIMEOUT_MS = 3_000;

/** A released patch of each minor, for when dl.k8s.io does not answer. */
const KNOWN_PATCHES = ['1.33.13', '1.34.9', '1.35.6', '1.36.1', '1.37.4', '1.38.0'];

/** The exact version. A cluster keeps its own for as long as the spec allows it. */
export async function exactVersion(input: PreflightInput, findings: Findings): Promise<string | undefined> {
  const { spec, stack, resolved } = input;
  const asked = spec.kubernetesVersion ?? stack.defaultKubernetesVersion;
  const current = resolved?.kubernetesVersion;
  const fits = (version: string): boolean => allows(asked, version);
  const refuse = (message: string): undefined => void findings.problems.push({ path: PATH, message });

  const upgrade = upgradeOf(input);
  // A minor version fits both ends of an upgrade to a patch release, and whoever asks for the patch goes on with it.
  const goesOn = upgrade && (input.patch || input.updatePatch) && fits(upgrade.to);
  if (upgrade && upgrade.from !== current && fits(upgrade.from) && !goesOn) {
    const startedOn = upgrade.startedOn ?? (await firstToStart(input, upgrade));
    if (!startedOn) {
      findings.notes.push(`No API server of ${upgrade.to} has started, so the cluster goes back to ${upgrade.from}.`);
      return upgrade.from;
    }
    if (!fits(upgrade.to)) return refuse(noWayBack({ ...upgrade, startedOn }));
  }
  if (current && input.patch && fits(input.patch) && compareVersions(input.patch, current) > 0) return input.patch;
  // An unfinished upgrade is finished as it was begun.
  if (current && fits(current)) return upgrade ? current : keptOrPatched(input, asked, current, findings);
  if (current && compareVersions(asked, current) < 0)
    return refuse(`the cluster runs ${current}, and cannot go back to ${asked}`);
  return chooseVersion(stack, asked, PATH, findings);
}

async function keptOrPatched(
  input: PreflightInput,
  asked: string,
  current: string,
  findings: Findings,
): Promise<string> {
  if (!input.updatePatch || isExactVersion(asked)) return current;
  const newest = await newestPatch(input.stack, asked).catch((error: unknown) => {
    findings.unchecked.push(`${unread(asked, error)}, so ${current} stays`);
  });
  return newest && compareVersions(newest, current) > 0 ? newest : current;
}

const unread = (minor: string, error: unknown): string =>
  `The newest patch of ${minor} could not be read from dl.k8s.io (${messageOf(error)})`;

async function chooseVersion(
  stack: StackSettings,
  asked: string,
  path: string,
  findings: Findings,
): Promise<string | undefined> {
  const refuse = (message: string): undefined => void findings.problems.push({ path, message });
  if (isExactVersion(asked) && !stack.kubernetesVersions) return asked;
  try {
    const newest = await newestPatch(stack, asked);
    return (
      newest ?? refuse(`this stack cannot run Kubernetes ${asked}. It runs ${stack.kubernetesVersions?.join(', ')}`)
    );
  } catch (error) {
    const known = KNOWN_PATCHES.find((version) => allows(asked, version));
    if (!known) return refuse(`${unread(asked, error)}. Give an exact version`);
    findings.unchecked.push(`${unread(asked, error)}, so the cluster gets ${known}`);
    return known;
  }
}

/** The exact version of each worker group that is not to run the control plane's. Nothing if there is none. */
export async function heldVersionsOf(
  input: PreflightInput,
  controlPlane: string,
  findings: Findings,
): Promise<Record<string, string> | undefined> {
  const { spec, stack, resolved } = input;
  const held: [string, string][] = [];
  for (const group of workerGroups(spec)) {
    const { name, kubernetesVersion: asked } = group;
    if (!asked || allows(asked, controlPlane)) continue;
    const path = `${group.path}.kubernetesVersion`;
    const message = skewProblem(asked, controlPlane);
    if (message) findings.problems.push({ path, message });
    const current = resolved && versionOfGroup(resolved, name);
    const version =
      current && allows(asked, current)
        ? await keptOrPatched(input, asked, current, findings)
        : !message && (await chooseVersion(stack, asked, path, findings));
    if (version) held.push([name, version]);
  }
  return held.length > 0 ? Object.fromEntries(held) : undefined;
}

async function firstToStart(
  { id, spec, stack, state, bucket }: PreflightInput,
  upgrade: Upgrade,
): Promise<string | undefined> {
  const context = { cluster: { id, spec, stack }, state, bucket };
  return (await newcomersOf(context, await clusterGroups(context), upgrade)).find(({ started }) => started)?.id;
}

export type Agent = Pick<ResolvedMachines, 'agentSha256' | 'agentFeatures'>;

/** If this version takes an upgrade back, the agent that the machines ran before it, so that they can stay. */
export function agentTakenBack(input: PreflightInput, version: string): Agent | undefined {
  const upgrade = upgradeOf(input);
  if (upgrade?.from !== version || version === input.resolved?.kubernetesVersion) return undefined;
  const { agentSha256, agentFeatures } = upgrade;
  return agentSha256 ? { agentSha256, agentFeatures } : input.resolved;
}

/** Among the stack's versions, if it has a list, which may have none. Otherwise it asks dl.k8s.io, and may throw. */
export async function newestPatch({ kubernetesVersions }: StackSettings, minor: string): Promise<string | undefined> {
  if (kubernetesVersions)
    return kubernetesVersions
      .filter((each) => allows(minor, each))
      .sort(compareVersions)
      .at(-1);
  const reply = await fetch(`https://dl.k8s.io/release/stable-${minor}.txt`, {
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const version = /^v(\d+\.\d+\.\d+)$/.exec((await reply.text()).trim())?.[1];
  if (!reply.ok || !version || minorOf(version) !== minor) throw new Error(`status ${reply.status}, and no version`);
  return version;
}
