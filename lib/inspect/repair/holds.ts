// Why a sick machine must not be replaced now, and what would change that. Pure.

import { few } from '../../phrases';
import { isFull } from '../../protocol/etcd-space';
import type { MemberStatus } from '../../protocol/reports';
import type { Group } from '../../resources/compute/instances';
import { templateOf } from '../../resources/compute/instances';
import { isOfKind } from '../../resources/shared/keys';
import { memberGroups } from '../../spec/groups';
import type { ClusterRecord, ValidationFailure } from '../../store/table/records';
import { type DueMachine, isMisfit } from '../machines/due';
import { groupNamed, isLeaving } from '../machines/instances';
import { isWell } from '../machines/well';
import { isRestorePending } from '../record/restore';
import { upgradeOf } from '../record/versions';
import { type Machine, nodeOf, type UnreadyMachine } from './sick';

/** One machine is never too many. */
const MAX_UNREADY_PERCENT = 40;

/** The kinds of resource without which no machine can boot and join. */
const NEEDED_BY_ALL = [
  'subnet',
  'route-table',
  'route',
  'nat-gateway',
  'internet-gateway',
  'security-group',
  'role',
  'instance-profile',
  'agent-bundle',
  'pki',
];

export interface Situation {
  record: ClusterRecord;
  groups: Group[];
  /** Those in service. */
  machines: Machine[];
  unready: UnreadyMachine[];
  /** The fresh statuses of the machines that are the members now. */
  statuses: MemberStatus[];
  /** The one of them whose list of nodes is used. */
  view: MemberStatus;
  due: DueMachine[];
  /** Of a validation: drift, and lost images and keys. */
  findings: ValidationFailure[];
}

export interface Hold {
  why: string;
  /** What ends it, or what a person can do instead. */
  remedy: string;
}

type Rule = (situation: Situation, machine: Machine) => Hold | undefined;

export const rollCommand = (cluster: string, id: string): string => `\`slipway roll ${cluster} --node ${id}\``;

const AFTER_APPLY = 'It starts again once `slipway apply` has finished that';

const unfinishedWork: Rule = ({ record }, { group }) => {
  if (record.stoppedForRestore || isRestorePending(record)) {
    return { why: 'a restore has not finished', remedy: AFTER_APPLY };
  }
  if (upgradeOf(record) || record.lifecycle.kubernetes?.workersHeld) {
    return { why: 'an upgrade has not finished', remedy: AFTER_APPLY };
  }
  if (record.phase !== 'failed' || group.role === 'worker') return undefined;
  return { why: 'an operation has not finished, and a new member might start with its settings', remedy: AFTER_APPLY };
};

const fullEtcd: Rule = ({ view }) =>
  isFull(view.etcd)
    ? { why: 'etcd is full, so no node can be drained or join', remedy: 'It starts again once etcd takes writes' }
    : undefined;

const tooMany: Rule = ({ record, machines, unready }) => {
  const counted = machines.filter(({ id }) => !unready.some((each) => each.id === id && each.booting));
  const workers = counted.filter(({ group }) => group.role === 'worker');
  for (const [noun, all] of Object.entries({ machines: counted, workers })) {
    const sick = all.filter(({ id }) => unready.some((each) => each.id === id)).length;
    if (sick <= 1 || sick * 100 <= all.length * MAX_UNREADY_PERCENT) continue;
    return {
      why: `${sick} of ${all.length} ${noun} are unready, so the cause is unlikely to be the machines`,
      remedy: `It starts again when at most one, or ${MAX_UNREADY_PERCENT}%, is unready. \`slipway diagnose ${record.name}\` looks for the cause, and ${rollCommand(record.name, 'ID')} replaces one machine`,
    };
  }
  return undefined;
};

type Members = Pick<Situation, 'record' | 'statuses' | 'view'>;

function isHealthyMember({ record, statuses, view }: Members, name: string): boolean {
  const own = statuses.find(({ member }) => member === name);
  const voter = view.etcd?.members.find((member) => member.name === name);
  if (!own?.apiReady || !view.etcd?.quorum || !voter?.healthy || voter.learner) return false;
  return (own.components ?? []).every(({ healthy }) => healthy) && isWell(record.spec, nodeOf(view, own.instanceId));
}

export function majorityHold(situation: Members, { id, group }: Machine): Hold | undefined {
  if (group.role === 'worker') return undefined;
  const { name, spec } = situation.record;
  const others = memberGroups(spec).filter((member) => member.name !== group.name);
  if (others.length === 0) {
    const remedy = `${rollCommand(name, id)} replaces it, and the API is down meanwhile`;
    return { why: 'it is the only member, so no majority would remain', remedy };
  }
  const ailing = others.map((member) => member.name).filter((other) => !isHealthyMember(situation, other));
  if ((others.length - ailing.length) * 2 > spec.controlPlane.count) return undefined;
  return {
    why: `the other members are not a healthy majority without ${ailing.join(' and ')}`,
    remedy: 'It starts again when they are',
  };
}

const wouldChange: Rule = ({ record, groups, due }, { id, group }) => {
  const misfit = due.find((each) => each.id === id && isMisfit(each));
  if (misfit) {
    return {
      why: `its replacement would apply a pending change, as ${misfit.reason}`,
      remedy: '`slipway apply` applies the change, and replaces it',
    };
  }
  const listed = groupNamed(groups, group.name);
  const [launches, stored] = [listed && templateOf(listed.raw), record.state[`launch-template/${group.name}`]];
  if (launches?.id === stored?.id && launches?.version === String(stored?.version)) return undefined;
  return {
    why: "its group launches from another template than the cluster's",
    remedy: 'It starts again once `slipway apply` has put that back',
  };
};

function standsInTheWay({ kind, name, action }: ValidationFailure, { group }: Machine): boolean {
  if (kind === 'Image') return name === group.pool;
  if (kind !== 'Drift' || action !== 'create') return kind === 'Key';
  return name.endsWith(`/${group.name}`) || NEEDED_BY_ALL.some((each) => isOfKind(name, each));
}

const cannotLaunch: Rule = ({ groups, findings }, machine) => {
  const problems = findings.filter((each) => standsInTheWay(each, machine)).map(({ message }) => message);
  const group = groupNamed(groups, machine.group.name);
  if (group?.raw.SuspendedProcesses?.some(({ ProcessName }) => ProcessName === 'Launch')) {
    problems.push("its group's launches are suspended");
  }
  if (group && group.instances.filter((each) => !isLeaving(each)).length < group.desired) {
    problems.push('its group lacks a machine already');
  }
  if (problems.length === 0) return undefined;
  return { why: `its replacement might not start: ${few(problems, 2)}`, remedy: 'It starts again once that is mended' };
};

const RULES: Rule[] = [unfinishedWork, fullEtcd, tooMany, majorityHold, wouldChange, cannotLaunch];

export function holdOn(situation: Situation, machine: Machine): Hold | undefined {
  return RULES.map((rule) => rule(situation, machine)).find((hold) => hold);
}
