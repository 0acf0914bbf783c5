import { Refusal } from '../../failure';
import { pendingOf } from '../../inspect/record/pending';
import { canBeStarted } from '../../inspect/record/sleep';
import type { Kind } from './kind';

/** Brings back a cluster that is stopped, wholly or in part, with the versions and the sizes that it had. */
export const start: Kind = {
  startedBy: ['user', 'slipway'],
  admit(cluster) {
    const { name, phase } = cluster;
    if (!canBeStarted(cluster))
      throw new Refusal(409, 'NotStopped', `${name} is not stopped: it is ${phase}.`, `See \`slipway get ${name}\`.`);
    const restore = pendingOf(cluster).find((left) => left.name === 'restore');
    if (restore) throw new Refusal(409, 'WorkPending', `${name} cannot be started, since ${restore.message}.`, '');
  },
  takesStopped: true,
  workflow: 'apply',
  work: { wakes: true, replacesStuckMachines: true, prunes: true, endsWithSnapshot: true },
  phases: { during: 'starting', unfinished: 'failed' },
  afterCancel: 'resumable',
};
