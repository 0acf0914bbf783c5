import { APPLYING } from '../../engine/work';
import type { Kind } from './kind';

/** Brings a cluster to a new spec, or back to its own. */
export const update: Kind = {
  startedBy: ['user'],
  workflow: 'apply',
  work: APPLYING,
  phases: { during: 'updating', unfinished: 'failed' },
  afterCancel: 'resumable',
};
