import type { Stage, TaskContext } from '../../engine/task';
import { onlyTask } from '../../engine/task';
import { Failure } from '../../failure';
import { checkCompatible, checkSnapshot, readPki } from '../../inspect/backups/check';
import { type FoundBackup, findBackup } from '../../inspect/backups/find';
import { keysSha256, lineage, settled } from '../../pki/keys-in-force';
import { isWholePki } from '../../pki/whole';
import { keys } from '../../protocol/layout';
import type { Pki } from '../../protocol/machine-config';
import { onObjects } from '../../resources/identity/permissions';
import { done, type Outcome } from '../../resources/shared/resource';
import { readRecord } from '../../store/bucket/records';
import { holdBackup, holdPermissions, releaseBackup } from '../shared/held-backup';
import { fitFirst } from './fit';

async function checkKeys({ cluster, bucket }: TaskContext, { manifest }: FoundBackup, theirs: Pki): Promise<void> {
  const ours = await readRecord<Pki>(bucket, keys.pki(cluster.id));
  const isOwn = isWholePki(ours)
    ? [theirs, settled(theirs)].every((each) => lineage(ours).includes(keysSha256(each)))
    : manifest.clusterId === cluster.id;
  if (isOwn) return;
  const message = `Backup ${manifest.id} is of another cluster, whose keys these machines do not trust.`;
  throw new Failure('IncompatibleBackup', message, 'Nothing was touched. Use `slipway create --from-backup`.');
}

async function checkAndHold(context: TaskContext): Promise<Outcome> {
  const { cluster, operation } = context;
  const backup = await findBackup(operation.options.backup ?? '');
  checkCompatible(cluster.spec, backup);
  const pki = await readPki(backup);
  await checkKeys(context, backup, pki);
  try {
    await checkSnapshot(await holdBackup(context, backup, pki));
  } catch (error) {
    if (error instanceof Failure) await releaseBackup(context);
    throw error;
  }
  await context.saveLifecycle('restore', { from: cluster.generation, backupId: undefined });
  return done;
}

export const checkBackup: Stage = {
  name: 'Check backup',
  tasks: () =>
    fitFirst(({ operation }) => findBackup(operation.options.backup ?? ''), onlyTask('Check backup', checkAndHold)),
  permissions: (stack) => [...holdPermissions(stack), onObjects(stack, 'GetObject', keys.pki('*'))],
};
