import { APPLYING } from '../../engine/work';
import type { Kind } from './kind';

/** Applies the cluster's own spec with the newest images, and perhaps the newest patch release, in its window. */
export const maintenance: Kind = {
  startedBy: ['slipway'],
  neverGivesWay: true,
  workflow: 'apply',
  work: APPLYING,
  phases: { during: 'updating', unfinished: 'failed' },
  afterCancel: 'resumable',
};
