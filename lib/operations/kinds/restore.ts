import { Refusal } from '../../failure';
import { checkCompatible } from '../../inspect/backups/check';
import { findBackup } from '../../inspect/backups/find';
import { checkMomentCompatible, findMoment } from '../../inspect/backups/moment';
import { ownPlace, placeOfBackup } from '../../inspect/backups/place';
import { agentCan, newerAgentHint } from '../../protocol/agent-features';
import type { ClusterRecord } from '../../store/table/records';
import type { Kind } from './kind';
import { requireOnceReady } from './kind';

async function admitMoment(cluster: ClusterRecord, at: string, backup?: string): Promise<void> {
  const moment = await findMoment(backup ? await placeOfBackup(backup) : ownPlace(cluster.id), at);
  checkMomentCompatible(cluster.spec, moment);
  if (moment.pieces.length === 0 || agentCan(cluster, 'stream')) return;
  const hint = `Use \`slipway create --from-backup\` with that time. Otherwise, ${newerAgentHint(cluster.name)}.`;
  throw new Refusal(409, 'AgentTooOld', `The agent of ${cluster.name} cannot replay changes.`, hint);
}

/** Stops the members, and starts them again from a backup. */
export const restore: Kind = {
  startedBy: ['user'],
  async admit(cluster, { backup, at }) {
    requireOnceReady(cluster, 'restore');
    if (at) return admitMoment(cluster, at, backup);
    if (backup) return checkCompatible(cluster.spec, await findBackup(backup));
    throw new Refusal(
      400,
      'NoBackupNamed',
      'A restore needs a backup or a time.',
      `See \`slipway backups ${cluster.name}\`.`,
    );
  },
  workflow: 'restore',
  work: { replacesStuckMachines: true, endsWithSnapshot: true },
  phases: { during: 'updating', unfinished: 'failed' },
  afterCancel: 'undone',
};
