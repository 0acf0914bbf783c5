import { APPLYING } from '../../engine/work';
import { Refusal } from '../../failure';
import { CONTROL_PLANE, machineGroups } from '../../spec/groups';
import type { Kind } from './kind';
import { requireOnceReady } from './kind';

/** Replaces the machines that the user names, and any others that are due among them. */
export const roll: Kind = {
  startedBy: ['user'],
  admit(cluster, { group }) {
    requireOnceReady(cluster, 'roll');
    const groups = [CONTROL_PLANE, ...machineGroups(cluster.spec).map(({ name }) => name)];
    if (group === undefined || groups.includes(group)) return;
    const message = `${cluster.name} has no group named ${group}.`;
    throw new Refusal(400, 'NoSuchGroup', message, `Its groups are ${groups.join(', ')}.`);
  },
  workflow: 'apply',
  work: { ...APPLYING, choosesMachines: true },
  phases: { during: 'updating', unfinished: 'failed' },
  afterCancel: 'resumable',
};
