import { Refusal } from '../../failure';
import { pendingOf } from '../../inspect/record/pending';
import { nextRotateCommand, openRotation } from '../../inspect/record/rotation';
import { upgradeFailures } from '../../inspect/validation/pending';
import type { ClusterRecord } from '../../store/table/records';
import { type Kind, requireOnceReady } from './kind';

/** A start launches every member at once, with the stored settings, which would skip the rest of any other work. */
function requireNoOtherWork(cluster: ClusterRecord, force = false): void {
  const { name } = cluster;
  const rotation = openRotation(cluster);
  if (rotation) {
    const hint = `Finish it first, with \`${nextRotateCommand(name, rotation)}\`.`;
    throw new Refusal(409, 'RotationUnderWay', `${name} cannot be stopped during a rotation of keys.`, hint);
  }
  // A cluster that does not come back must not be bound to cost money.
  const goesBack = force && cluster.lifecycle.sleep !== undefined;
  const others = pendingOf(cluster).filter((left) =>
    goesBack ? left.name === 'restore' : left.name !== 'stop' && left.name !== 'start',
  );
  const [left] = [...others, ...upgradeFailures(cluster)];
  if (left)
    throw new Refusal(409, 'WorkPending', `${name} cannot be stopped, since ${left.message}.`, 'Finish that first.');
}

/** Ends every machine and NAT gateway, and keeps all else. */
export const stop: Kind = {
  startedBy: ['user', 'slipway'],
  admit(cluster, { force }) {
    requireOnceReady(cluster, 'stop');
    requireNoOtherWork(cluster, force);
  },
  takesStopped: true,
  workflow: 'stop',
  work: {},
  phases: { during: 'stopping', finished: 'stopped', unfinished: 'failed' },
  afterCancel: 'resumable',
};
