import type { Kind } from './kind';
import { requireOnceReady } from './kind';

/** Mends drift, or takes back a restore that did not finish. */
export const repair: Kind = {
  startedBy: ['slipway'],
  admit: (cluster) => requireOnceReady(cluster, 'repair'),
  workflow: 'apply',
  work: { mendsDrift: true, prunes: true, takesUpgradeBack: true },
  phases: { during: 'updating', unfinished: 'degraded' },
  afterCancel: 'resumable',
};
