import { messageOf } from '../../failure';
import { clusterGroups } from '../../resources/compute/cluster-groups';
import { compareVersions, isExactVersion, minorOf } from '../../spec/versions';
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
  if (upgrade && upgrade.from !== current && fits(upgrade.from)) {
    const startedOn = upgrade.startedOn ?? (await firstToStart(input, upgrade));
    if (!startedOn) {
      findings.notes.push(`No API server of ${upgrade.to} has started, so the cluster goes back to ${upgrade.from}.`);
      return upgrade.from;
    }
    if (!fits(upgrade.to)) return refuse(noWayBack({ ...upgrade, startedOn }));
  }
  if (current && fits(current)) return current;
  if (current && compareVersions(asked, current) < 0)
    return refuse(`the cluster runs ${current}, and cannot go back to ${asked}`);
  if (stack.kubernetesVersions) {
    const newest = stack.kubernetesVersions.filter(fits).sort(compareVersions).at(-1);
    return (
      newest ?? refuse(`this stack cannot run Kubernetes ${asked}. It runs ${stack.kubernetesVersions.join(', ')}`)
    );
  }
  if (isExactVersion(asked)) return asked;

  try {
    return await newestPatch(asked);
  } catch (error) {
    const known = KNOWN_PATCHES.find(fits);
    const reason = `The newest patch of ${asked} could not be read from dl.k8s.io (${messageOf(error)})`;
    if (!known) return refuse(`${reason}. Give an exact version`);
    findings.unchecked.push(`${reason}, so the cluster gets ${known}`);
    return known;
  }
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

async function newestPatch(minor: string): Promise<string> {
  const reply = await fetch(`https://dl.k8s.io/release/stable-${minor}.txt`, {
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const version = /^v(\d+\.\d+\.\d+)$/.exec((await reply.text()).trim())?.[1];
  if (!reply.ok || !version || minorOf(version) !== minor) throw new Error(`status ${reply.status}, and no version`);
  return version;
}
