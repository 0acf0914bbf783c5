// The decision that an apply would act on, set out for whoever has to approve it.

import type { Permission } from '../../aws/permission';
import { keys } from '../../protocol/layout';
import { wantedResources } from '../../resources';
import { onObjects } from '../../resources/identity/permissions';
import { blueprintOf } from '../../resources/shared/blueprint';
import { anywhere } from '../../resources/shared/permissions';
import type { ReadContext } from '../../resources/shared/resource';
import { isMemberName } from '../../spec/groups';
import { newClusterId } from '../../spec/names';
import type { ClusterSpec } from '../../spec/schema';
import type { Labels } from '../../spec/selector';
import type { StackSettings } from '../../stack-settings';
import type { Bucket } from '../../store/bucket/bucket';
import type { Caller, ClusterRecord } from '../../store/table/records';
import { problemsOf } from '../accept';
import { type Decision, decide, decisionPermissions } from '../decision';
import type { UpgradeCheck } from '../decision/upgrade-checks';
import { afterUndo } from '../machines/unfinished-restore';
import { noFindings } from '../preflight/findings';
import type { Findings, Problem } from '../preflight/types';
import { etagOf } from '../record/etag';
import { isRestorePending } from '../record/restore';
import { expiryNote, isExpired } from '../record/safeguards';
import { asleepWords, isAsleep } from '../record/sleep';
import { needsOnlyStoring, storedWords } from '../record/store-only';
import { type Change, changesOf, creationsAmong } from '../validation/changes';
import { type AddonChange, addonChanges } from './addons';
import { type CostItem, cents, monthlyCost } from './cost';
import { type Difference, differences } from './differences';
import type { Loss } from './loss';
import { explain, type PlannedMachine } from './reasons';
import { takenAway } from './taken-away';
import { unfinishedWork } from './unfinished';
import { movesFront } from './ways-in';

export interface PlanInput {
  name: string;
  /** With the stack's region and version filled in. */
  spec: ClusterSpec;
  labels?: Labels;
  /** The cluster, if it exists. */
  record?: ClusterRecord;
  stack: StackSettings;
  bucket: Bucket;
  updateImage?: boolean;
  force?: boolean;
  /** Whether the spec's `ttl` was given beside it. */
  ttlFromRequest?: boolean;
  caller?: Caller;
}

/** Each list is empty if a problem keeps it from being worked out. */
interface Effects {
  changes: Change[];
  machines: PlannedMachine[];
  newMachines: { group: string; count: number }[];
  apiOutage: boolean;
  addons: AddonChange[];
  takenAway: Loss[];
  pending: string[];
}

export interface Plan extends Findings, Effects {
  hasChanges: boolean;
  specChanges: Difference[];
  monthlyCostUsd: number;
  monthlyCostChangeUsd: number;
  monthlyCostAsleepUsd: number;
  upgradeChecks: UpgradeCheck[];
  cost: CostItem[];
  etag: string;
}

const NO_EFFECTS: Effects = {
  changes: [],
  machines: [],
  newMachines: [],
  apiOutage: false,
  addons: [],
  takenAway: [],
  pending: [],
};

function refusalsOf(input: PlanInput): Problem[] {
  const { spec, stack, record, updateImage } = input;
  const problems = problemsOf(spec, stack, record);
  if (record && isAsleep(record) && !record.doomed && (updateImage || !needsOnlyStoring(record, input)))
    return [{ path: 'metadata.name', message: asleepWords(record) }, ...problems];
  if (!record?.doomed) return problems;
  const message = `is partly deleted, and cannot be used again. Finish with \`slipway delete ${record.name} --yes\``;
  return [{ path: 'metadata.name', message }, ...problems];
}

/** Members go one at a time, so only an only member takes the API with it. A restore stops them all. */
function isOutage(now: ReadContext, { cluster, lifecycle }: ReadContext, { machines, restarts }: Decision): boolean {
  if (lifecycle.kubernetes?.version === undefined) return false;
  if (movesFront(now.cluster, cluster)) return true;
  const stopsApi = restarts.some(
    ({ components }) => components.includes('etcd') || components.includes('kube-apiserver'),
  );
  const stopsMember = stopsApi || machines.some(({ group }) => isMemberName(group));
  return isRestorePending({ ...cluster, lifecycle }) || (stopsMember && cluster.spec.controlPlane.count === 1);
}

async function effectsOn(
  now: ReadContext,
  next: ReadContext,
  decision: Decision,
  findings: Findings,
): Promise<Omit<Effects, 'pending'>> {
  // Before an API server has run, there is nothing inside the cluster.
  const hasRun = now.lifecycle.kubernetes?.version !== undefined;
  const [found, addons, losses] = await Promise.all([
    changesOf(next),
    hasRun ? addonChanges(now, next, findings) : [],
    hasRun ? takenAway(now, next, findings) : [],
  ]);
  const { machines, changes } = explain(now.cluster, next.cluster, decision, found);
  const newMachines = decision.work.flatMap(({ wanted, lacking }) =>
    lacking > 0 ? [{ group: wanted.name, count: lacking }] : [],
  );
  return { changes, machines, newMachines, apiOutage: isOutage(now, next, decision), addons, takenAway: losses };
}

/** The rule by which the Apply workflow stores a spec and does nothing else. */
function isOnlyStored(input: PlanInput, { problems }: Decision): boolean {
  const { record, updateImage } = input;
  if (!record || updateImage || !needsOnlyStoring(record, input)) return false;
  return record.phase !== 'failed' || isAsleep(record) || problems.length > 0;
}

async function judge(input: PlanInput, now: ReadContext, decision: Decision): Promise<Effects & Findings> {
  const { record } = input;
  const refused = refusalsOf(input);
  if (record && refused.length === 0 && isOnlyStored(input, decision)) {
    const notes = [`Only ${storedWords(record, input)} changes, so an apply checks and touches nothing else.`];
    return { ...NO_EFFECTS, ...noFindings(), notes };
  }
  const { next, problems, unchecked, notes } = decision;
  const findings = {
    problems: [...refused, ...problems.filter(({ path }) => !refused.some((each) => each.path === path))],
    unchecked: [...unchecked],
    notes: [...notes],
  };
  if (!next || refused.length > 0) return { ...NO_EFFECTS, ...findings };
  const [effects, pending] = await Promise.all([
    record?.resolved ? effectsOn(now, next, decision, findings) : { changes: creationsAmong(wantedResources, next) },
    record ? unfinishedWork(record, findings) : [],
  ]);
  return { ...NO_EFFECTS, ...effects, pending, ...findings };
}

/** The cluster as an apply's preflight would find it, or a blank one. */
async function contextOf({ name, spec, record, stack, bucket, caller = { arn: '' } }: PlanInput): Promise<ReadContext> {
  const cluster = record
    ? await afterUndo(record)
    : { name, id: newClusterId(name), spec, generation: 1, createdBy: caller };
  return {
    cluster: blueprintOf(cluster, stack),
    state: record?.state ?? {},
    lifecycle: record?.lifecycle ?? {},
    bucket,
  };
}

/** Writes nothing. */
export async function planCluster(input: PlanInput): Promise<Plan> {
  const { spec, labels = {}, record, stack, updateImage, force, ttlFromRequest } = input;
  const now = await contextOf(input);
  const decision = await decide({ now, isBuilt: record?.resolved !== undefined, spec, updateImage, force });
  const [{ problems, unchecked, notes, apiOutage, ...lists }, cost] = await Promise.all([
    judge(input, now, decision),
    monthlyCost(spec, decision.network, stack.region),
  ]);
  const costBefore = record?.resolved && (await monthlyCost(record.spec, record.resolved, stack.region));
  const specChanges = record
    ? [...differences('metadata.labels', record.labels ?? {}, labels), ...differences('spec', record.spec, spec)]
    : [];
  const expiry = record && problems.length === 0 && expiryNote(record, spec);
  // Notes go to standard error, which a reviewer may never see.
  if (expiry && isExpired({ ...record, spec })) {
    lists.pending = [...lists.pending, 'the next sweep DELETES the cluster, since its ttl has ended'];
  }
  if (record && ttlFromRequest && !record.ttlFromRequest && spec.lifecycle.ttl === record.spec.lifecycle.ttl) {
    lists.pending = [...lists.pending, 'the ttl is given beside the spec, and so will stay when a later spec has none'];
  }
  return {
    hasChanges: !record || [specChanges, ...Object.values(lists)].some((list) => list.length > 0),
    specChanges,
    ...lists,
    apiOutage,
    monthlyCostUsd: cost.monthlyCostUsd,
    monthlyCostChangeUsd: cents(cost.monthlyCostUsd - (costBefore?.monthlyCostUsd ?? 0)),
    monthlyCostAsleepUsd: cost.asleepUsd,
    cost: cost.items,
    upgradeChecks: decision.upgradeChecks,
    problems,
    unchecked: [...new Set(unchecked)],
    notes: [...(expiry ? [expiry] : []), ...notes, ...cost.notes],
    etag: etagOf(record),
  };
}

/** Besides those of validation. */
export function planPermissions(stack: StackSettings): Permission[] {
  return [
    ...decisionPermissions(stack),
    ...wantedResources.flatMap((resource) => resource.permissions(stack).observe),
    onObjects(stack, 'GetObject', keys.caCertificate('*')),
    anywhere('pricing:GetProducts'),
  ];
}
