import { APPLYING } from '../../engine/work';
import { Refusal } from '../../failure';
import { goesOnWith, nextRotateCommand, openRotation } from '../../inspect/record/rotation';
import { agentCan, newerAgentHint } from '../../protocol/agent-features';
import { hasReached, type KeyName } from '../../protocol/rotation';
import type { ClusterRecord } from '../../store/table/records';
import { type Kind, requireOnceReady } from './kind';

function admitNewKeys(cluster: ClusterRecord, keys: KeyName[]): void {
  const open = openRotation(cluster);
  if (!open || goesOnWith(open, keys)) return;
  const message = `A rotation of keys (${open.keys.join(', ')}) is under way on ${cluster.name}.`;
  throw new Refusal(409, 'RotationUnderWay', message, `Go on with \`${nextRotateCommand(cluster.name, open)}\` first.`);
}

function admitCompletion(cluster: ClusterRecord): void {
  const { name, phase, changedBy, lifecycle } = cluster;
  const open = openRotation(cluster);
  if (open && !open.movedAt && !hasReached(open, 'serve')) {
    const message = `${name} has not moved to its new keys yet, so it cannot do without the old ones.`;
    throw new Refusal(409, 'RotationUnderWay', message, `Go on with \`${nextRotateCommand(name, open)}\` first.`);
  }
  // One that stopped in its last stages has only those left.
  if (open || (lifecycle.rotation && phase === 'failed' && changedBy?.kind === 'rotate')) return;
  const hint = `Begin one with \`slipway rotate ${name} --keys all\`.`;
  throw new Refusal(409, 'NoRotation', `No rotation of keys is under way on ${name}.`, hint);
}

/** Moves the cluster to new keys, or with `complete` drops the old ones. */
export const rotate: Kind = {
  startedBy: ['user'],
  admit(cluster, { keys }) {
    requireOnceReady(cluster, 'rotate');
    if (!agentCan(cluster, 'rotate')) {
      const message = `The machines of ${cluster.name} run an earlier agent, which cannot rotate keys.`;
      throw new Refusal(409, 'AgentTooOld', message, `${newerAgentHint(cluster.name)}.`);
    }
    if (keys) admitNewKeys(cluster, keys);
    else admitCompletion(cluster);
  },
  workflow: 'apply',
  work: { ...APPLYING, rotatesKeys: true, endsWithSnapshot: true },
  phases: { during: 'updating', unfinished: 'failed' },
  afterCancel: 'resumable',
};
