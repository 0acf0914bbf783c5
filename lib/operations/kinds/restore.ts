import { Refusal } from '../../failure';
import { checkCompatible } from '../../inspect/backups/check';
import { findBackup } from '../../inspect/backups/find';
import type { Kind } from './kind';
import { requireOnceReady } from './kind';

/** Stops the members, and starts them again from a backup. */
export const restore: Kind = {
  startedBy: ['user'],
  async admit(cluster, { backup }) {
    requireOnceReady(cluster, 'restore');
    if (backup) return checkCompatible(cluster.spec, await findBackup(backup));
    throw new Refusal(400, 'NoBackupNamed', 'A restore needs a backup.', `See \`slipway backups ${cluster.name}\`.`);
  },
  workflow: 'restore',
  work: { replacesStuckMachines: true, endsWithSnapshot: true },
  phases: { during: 'updating', unfinished: 'failed' },
  afterCancel: 'undone',
};
