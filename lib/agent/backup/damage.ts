// The ways in which a stored backup can be bad.
import { Failure } from '../../failure';
import { keys } from '../../protocol/layout';
import type { Pki } from '../../protocol/machine-config';
import type { BackupManifest } from '../../protocol/reports';
import type { MachineContext } from '../base/context';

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
  const pki = await bucket.readJson<Partial<Pki>>(keys.backup(backupId, 'pki.json')).catch((error: unknown) => {
    if (!(error instanceof SyntaxError)) throw error;
  });
  if (!pki?.ca?.key || !pki.secretsKey) throw damaged(backupId, 'its keys are missing or unreadable.');
}
