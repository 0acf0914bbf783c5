import type { Kind } from './kind';
import { requireOnceReady } from './kind';

/** Replaces the one sick machine that its `node` names, and applies nothing else. */
export const autoRepair: Kind = {
  startedBy: ['slipway'],
  admit: (cluster) => requireOnceReady(cluster, 'auto-repair'),
  workflow: 'apply',
  work: { repairsMachine: true },
  phases: { unfinished: 'degraded', keepsFailed: true },
  afterCancel: 'resumable',
};
