// Whether auto repair would replace a machine now. The sweep, validation and the repair itself all ask here.

import type { MemberStatus } from '../../protocol/reports';
import type { Group } from '../../resources/compute/instances';
import { readContextOf } from '../../resources/shared/blueprint';
import type { AutoRepairState, Repair } from '../../store/table/auto-repair';
import type { ClusterRecord, ValidationFailure } from '../../store/table/records';
import { dueMachines } from '../machines/due';
import { gaveUpBecause, pausedUntil, recentRepairs, stillCounting } from './history';
import { type Hold, holdOn, rollCommand } from './holds';
import { currentStatuses, describeSickness, machinesInService, type UnreadyMachine, unreadyMachines } from './sick';

/** The record's size must not follow the cluster's. */
const MAX_WATCHED = 50;
const MAX_WARNINGS = 10;

export interface Evidence {
  groups: Group[];
  /** Newest first. */
  statuses: MemberStatus[];
  /** Of a validation. Drift, and lost images and keys, can hold a repair back. */
  findings: ValidationFailure[];
}

export interface Patient extends UnreadyMachine {
  hold?: Hold & { gaveUp?: boolean };
}

export interface Assessment {
  /** Members first, then the one that has been unready longest. Absent if no fresh status lists the nodes. */
  patients?: Patient[];
  /** What the next assessment needs. */
  state: AutoRepairState;
}

function heldByHistory(
  { name }: ClusterRecord,
  repairs: Repair[],
  unready: UnreadyMachine[],
  { id, group }: UnreadyMachine,
): Patient['hold'] {
  const why = gaveUpBecause(repairs, group.pool, unready);
  if (why) {
    const remedy = `It starts again after an apply or a roll has succeeded, such as ${rollCommand(name, id)}. \`slipway diagnose ${name}\` looks for the cause`;
    return { why, remedy, gaveUp: true };
  }
  const until = pausedUntil(repairs);
  if (!until) return undefined;
  const remedy = `It starts again at ${until}, or after an apply or a roll has succeeded`;
  return { why: 'the last repair was cancelled', remedy };
}

/** Changes nothing. For a cluster whose nodes are all Ready it makes no call. */
export async function assessRepair(record: ClusterRecord, evidence: Evidence): Promise<Assessment> {
  const { groups, findings } = evidence;
  const context = readContextOf(record);
  const machines = machinesInService(record.spec, groups);
  const statuses = currentStatuses(evidence.statuses, groups);
  const view = statuses.find(({ nodes, apiReady }) => nodes && apiReady);
  const recent = await recentRepairs(record);
  // A node may have been Ready while nobody could see it, so the sightings start afresh.
  if (!view) return { state: { repairs: recent } };

  const unready = (await unreadyMachines(context, machines, view)).sort(
    (a, b) => a.group.role.localeCompare(b.group.role) || a.since.localeCompare(b.since),
  );
  const repairs = stillCounting(recent, unready);
  const due = unready.some(({ booting }) => !booting) ? await dueMachines(context, groups) : [];
  const situation = { record, groups, machines, unready, statuses, view, due, findings };
  return {
    patients: unready.map((each) => ({
      ...each,
      hold: heldByHistory(record, repairs, unready, each) ?? holdOn(situation, each),
    })),
    state: { repairs, unready: Object.fromEntries(unready.slice(0, MAX_WATCHED).map(({ id, since }) => [id, since])) },
  };
}

function warningOn({ leaseNumber, leaseHolder }: ClusterRecord, repairs: Repair[], patient: Patient): string {
  const { id, group, hold, limit } = patient;
  const machine = `${id} of ${group.name}`;
  if (leaseHolder && repairs.some(({ instanceId, lease }) => instanceId === id && lease === leaseNumber)) {
    return `auto repair is replacing ${machine}`;
  }
  if (hold)
    return `auto repair ${hold.gaveUp ? 'gave up on' : 'holds back from'} ${machine}: ${hold.why}. ${hold.remedy}`;
  return `${describeSickness(patient)}; auto repair replaces it once that has lasted ${limit}`;
}

/** What auto repair is going to do about each sick machine, or why it does nothing. */
export async function repairWarnings(record: ClusterRecord, evidence: Evidence): Promise<ValidationFailure[]> {
  if (!record.spec.autoRepair.enabled || !record.readyAt || record.doomed) return [];
  const kind = 'AutoRepair';
  const { patients, state } = await assessRepair(record, evidence);
  if (!patients) {
    const message =
      'auto repair holds back: no member has a fresh status that lists the nodes. It starts again when one has';
    return [{ kind, name: 'status', message }];
  }
  return patients
    .filter(({ booting }) => !booting)
    .slice(0, MAX_WARNINGS)
    .map((patient) => ({ kind, name: patient.id, message: warningOn(record, state.repairs ?? [], patient) }));
}
