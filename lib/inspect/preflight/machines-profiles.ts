// Borrowed instance profiles. Whoever holds a control plane's role holds that cluster, so a check that fails blocks.
import { isThrottling, isTransient } from '../../aws/errors';
import { messageOf } from '../../failure';
import { findProfile } from '../../resources/identity/instance-profile';
import { iamArn, profileName } from '../../resources/identity/names';
import type { MachineGroup } from '../../spec/groups';
import { isAllowed } from '../../stack-settings';
import { listClusters } from '../../store/table/clusters';
import type { ClusterRecord, ResolvedMachines } from '../../store/table/records';
import { notAllowed } from './machines-rules';
import type { Findings, PreflightInput } from './types';

interface Borrowed {
  group: MachineGroup;
  profile: string;
  roleArn: string;
}

type Refuse = (group: MachineGroup, message: string) => void;

/** Gives the roles, which are stored so that other clusters' preflights can see them. */
export async function checkProfiles(
  input: PreflightInput,
  pools: MachineGroup[],
  findings: Findings,
): Promise<ResolvedMachines['borrowedRoles']> {
  const borrowers = pools.filter((group) => group.instanceProfile);
  if (borrowers.length === 0) return undefined;
  const refuse: Refuse = ({ path }, message) => findings.problems.push({ path: `${path}.instanceProfile`, message });
  try {
    const borrowed: Borrowed[] = [];
    for (const group of borrowers) borrowed.push(...(await borrowedBy(input, group, refuse)));
    const controlPlane = borrowed.find(({ group }) => group.role === 'control-plane')?.roleArn;
    const workers = borrowed.filter(({ group }) => group.role === 'worker');
    for (const { group, roleArn } of workers.filter((each) => each.roleArn === controlPlane)) {
      refuse(group, `${roleArn} is also the control plane's role, so workers could read the cluster's keys`);
    }
    await checkOtherClusters(input, borrowed, refuse);
    return { controlPlane, workers: [...new Set(workers.map(({ roleArn }) => roleArn))] };
  } catch (error) {
    if (isThrottling(error) || isTransient(error)) throw error;
    for (const group of borrowers) refuse(group, `could not check that this profile may be used (${messageOf(error)})`);
    return undefined;
  }
}

async function borrowedBy({ stack }: PreflightInput, group: MachineGroup, refuse: Refuse): Promise<Borrowed[]> {
  const given = group.instanceProfile ?? '';
  const found = await findProfile(profileName(given));
  const roleArn = found?.Roles?.[0]?.Arn;
  if (!found || (given.startsWith('arn:') && found.Arn !== given)) {
    refuse(group, `the instance profile ${given} does not exist in account ${stack.accountId}`);
  } else if (!roleArn) {
    refuse(group, `the instance profile ${given} has no role`);
  } else if (roleArn.startsWith(iamArn(stack, `role${stack.rolePath}`))) {
    refuse(group, `${roleArn} is a role that Slipway made for a cluster, and cannot be borrowed`);
  } else if (!isAllowed(stack.allowed.roles, roleArn)) {
    refuse(group, notAllowed(stack, 'roles', `${roleArn}, the role of ${given}`));
  } else {
    return [{ group, profile: profileName(given), roleArn }];
  }
  return [];
}

async function checkOtherClusters(input: PreflightInput, borrowed: Borrowed[], refuse: Refuse): Promise<void> {
  let after: string | undefined;
  do {
    const page = await listClusters({ after });
    for (const other of page.items) {
      if (other.id === input.id || other.name === input.name || other.phase === 'deleted') continue;
      for (const mine of borrowed.filter((each) => clashes(input, each, other))) {
        refuse(
          mine.group,
          `the cluster ${other.name} uses ${mine.roleArn} too. A control plane's role cannot be shared`,
        );
      }
    }
    after = page.next;
  } while (after);
}

function clashes(input: PreflightInput, { group, profile, roleArn }: Borrowed, other: ClusterRecord): boolean {
  const member = group.role === 'control-plane';
  const roles = other.resolved?.borrowedRoles;
  if (roles?.controlPlane === roleArn || (member && roles?.workers.includes(roleArn))) return true;

  // Of two creates that are both still in preflight, only the specs are known.
  if (input.resolved || other.resolved || other.phase !== 'creating') return false;
  const theirs = member ? [other.spec.controlPlane, ...other.spec.workers] : [other.spec.controlPlane];
  return theirs.some(({ instanceProfile }) => instanceProfile && profileName(instanceProfile) === profile);
}
