// What an operation will do to a cluster, and whether it can. The Preflight stage acts on this decision and a plan
// prints it, so the two cannot disagree. It writes nothing.

import { creatorWarnings } from '../../access/grants';
import type { Permission } from '../../aws/permission';
import { keys } from '../../protocol/layout';
import { onObjects } from '../../resources/identity/permissions';
import { anywhere } from '../../resources/shared/permissions';
import type { ReadContext } from '../../resources/shared/resource';
import type { ClusterSpec } from '../../spec/schema';
import type { StackSettings } from '../../stack-settings';
import type { ResolvedNetwork } from '../../store/table/records';
import { examine, preflightPermissions } from '../preflight';
import { keyPermissions } from '../preflight/keys';
import type { Findings, PreflightInput } from '../preflight/types';
import { awaitingAgent } from '../validation/components';
import type { Asker } from './machines';
import { decideMachines, type MachineDecision, NO_MACHINES } from './machines';
import { checkUpgrade, type UpgradeCheck } from './upgrade-checks';

export interface Question extends Pick<PreflightInput, 'updateImage' | 'updatePatch' | 'patch' | 'imagePools'> {
  /** Upgrade even if a removed API is in use. */
  force?: boolean;
  /** The cluster as it is. */
  now: ReadContext;
  /** Whether it has passed preflight before, and so may have machines. */
  isBuilt: boolean;
  spec: ClusterSpec;
  /** The operation that asks. Without one, the decision is for an apply that starts now. */
  asker?: Asker;
}

export interface Decision extends Findings, MachineDecision {
  /** As far as the problems let it be decided. */
  network: ResolvedNetwork;
  /** The cluster as it is asked for, with its state as it is. Absent if a problem keeps it from being worked out. */
  next?: ReadContext;
  upgradeChecks: UpgradeCheck[];
}

export async function decide({ now, isBuilt, spec, asker, force = false, ...images }: Question): Promise<Decision> {
  const { cluster, state, lifecycle, bucket } = now;
  const { name, id, stack } = cluster;
  const stored = isBuilt ? cluster.resolved : undefined;
  const { resolved, ...found } = await examine({
    name,
    id,
    spec,
    state,
    lifecycle,
    resolved: stored,
    stack,
    bucket,
    ...images,
  });
  const next = resolved && { cluster: { ...cluster, spec, resolved }, state, lifecycle, bucket };
  const machines = next && isBuilt ? await decideMachines(next, found, asker) : NO_MACHINES;
  for (const { message } of next ? awaitingAgent(next.cluster) : []) found.notes.push(`Note that ${message}.`);
  found.notes.push(...creatorWarnings({ ...cluster, spec }));
  const upgradeChecks = next && isBuilt ? await checkUpgrade(now, next, force, found) : [];
  return { ...found, ...machines, next, upgradeChecks };
}

/** Besides those of validation. */
export function decisionPermissions(stack: StackSettings): Permission[] {
  return [
    ...preflightPermissions(stack),
    ...keyPermissions,
    anywhere('ec2:DescribeLaunchTemplateVersions'),
    onObjects(stack, 'GetObject', keys.upload('*', '*')),
  ];
}
