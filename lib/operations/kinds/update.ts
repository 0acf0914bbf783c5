import { APPLYING } from '../../engine/work';
import type { Kind } from './kind';

/** Brings a cluster to a new spec, or back to its own. */
export const update: Kind = {
  startedBy: ['user'],
  // The request refuses all but what needs only storing.
  takesStopped: true,
  workflow: 'apply',
  work: APPLYING,
  phases: { during: 'updating', unfinished: 'failed' },
  afterCancel: 'resumable',
};
