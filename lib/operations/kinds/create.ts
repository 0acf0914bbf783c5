import { APPLYING } from '../../engine/work';
import type { Kind } from './kind';

/** Makes a cluster, or goes on with one that has never been ready. */
export const create: Kind = {
  startedBy: ['user'],
  workflow: 'apply',
  work: { ...APPLYING, endsWithSnapshot: true },
  phases: { during: 'creating', unfinished: 'failed' },
  afterCancel: 'resumable',
  mayRollBack: true,
};
