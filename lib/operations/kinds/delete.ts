import type { Kind } from './kind';

/** Removes a cluster from any state. The sweep starts it when a `ttl` has ended. Once begun, only a delete may follow. */
export const deletion: Kind = {
  startedBy: ['user', 'slipway'],
  takesStopped: true,
  workflow: 'delete',
  work: {},
  phases: { during: 'deleting', unfinished: 'failed' },
  afterCancel: 'resumable',
};
