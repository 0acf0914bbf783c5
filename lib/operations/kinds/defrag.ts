import { Refusal } from '../../failure';
import { agentCan } from '../../protocol/agent-features';
import { agentTooOld } from '../../stages/defragment';
import type { Kind } from './kind';
import { requireOnceReady } from './kind';

/** Gives etcd its space back. It changes no machine and no data, so a failure or a cancel leaves the earlier phase. */
export const defrag: Kind = {
  startedBy: ['user'],
  admit(cluster) {
    requireOnceReady(cluster, 'defrag');
    if (agentCan(cluster, 'defrag')) return;
    const { code, message, hint } = agentTooOld(cluster.name);
    throw new Refusal(409, code, message, hint);
  },
  workflow: 'restore',
  work: { defragments: true },
  phases: { unfinished: 'degraded' },
  afterCancel: 'resumable',
};
