// What is gathered about a cluster. Any part may be missing, and `gaps` then says why.
import type { Activity } from '@aws-sdk/client-auto-scaling';
import type { HistoryEvent } from '@aws-sdk/client-sfn';
import type { BootReport, MemberStatus } from '../../protocol/reports';
import type { Group } from '../../resources/compute/instances';
import type { MemberHealth } from '../../resources/load-balancer/target-health';
import { isMemberName } from '../../spec/groups';
import type { ClusterRecord, OperationRecord, Validation } from '../../store/table/records';

export interface MachineEvidence {
  id: string;
  /** Absent if it has left its group. */
  group?: string;
  state: string;
  /** `null` if the machine has written none, and absent if that is not known. */
  boot?: BootReport | null;
  /** By source. */
  logs: Record<string, string>;
  logsSentAt?: string;
  console?: string;
}

export interface Evidence {
  record: ClusterRecord;
  operation?: OperationRecord;
  /** By the execution's number in the operation, oldest event first. */
  histories: Record<number, HistoryEvent[]>;
  groups?: Group[];
  /** By group, newest first. */
  activities: Record<string, Activity[]>;
  targets?: MemberHealth[];
  statuses?: MemberStatus[];
  validation?: Validation;
  machines: MachineEvidence[];
  gaps: string[];
}

export const isMember = ({ group, boot }: MachineEvidence): boolean => isMemberName(group ?? boot?.group ?? '');
