// The ways in which a stored backup can be bad.
import { Failure, messageOf } from '../../failure';
import { isWholePki } from '../../pki/whole';
import { keys } from '../../protocol/layout';
import type { Pki } from '../../protocol/machine-config';
import type { BackupManifest } from '../../protocol/reports';
import { findDamage, settleDamage } from '../../store/bucket/backup-damage';
import { readRecord } from '../../store/bucket/records';
import type { MachineContext } from '../base/context';
import { readSettings } from '../base/stored';

export function damaged(backupId: string, why: string): Failure {
  return new Failure(
    'BackupDamaged',
    `Backup ${backupId} cannot be restored: ${why}`,
    'Choose another from `slipway backups`.',
  );
}

export const snapshotMissing = ({ id }: BackupManifest): Failure => damaged(id, 'its snapshot is missing.');

export function checkHash(manifest: BackupManifest, sha256: string): void {
  if (sha256 !== manifest.sha256) throw damaged(manifest.id, 'its snapshot does not match its hash.');
}

export async function checkKeys({ bucket }: MachineContext, backupId: string): Promise<void> {
  const pki = await readRecord<Pki>(bucket, keys.backup(backupId, 'pki.json'));
  if (!isWholePki(pki)) throw damaged(backupId, 'its keys are missing or unreadable.');
}

/** After a backup or a drill that was asked for has worked. Until then the damage fails validation, so that it is seen. */
export async function settleDamagedBackups(machine: MachineContext): Promise<void> {
  const { bucket, config, log } = machine;
  try {
    for (const damage of await findDamage(bucket, config.cluster.id)) {
      if (damage.writtenOff) continue;
      const { keyArn } = await readSettings(machine);
      log(await settleDamage(bucket, { clusterId: config.cluster.id, keyArn }, damage));
    }
  } catch (error) {
    log(`The other backups could not be checked: ${messageOf(error)}`);
  }
}
