import type { Run, Stage, Task, TaskContext } from '../../engine/task';
import { onlyTask } from '../../engine/task';
import { Failure, Missing } from '../../failure';
import { checkCompatible, checkSnapshot, readPki } from '../../inspect/backups/check';
import { type FoundBackup, findBackup } from '../../inspect/backups/find';
import type { BackupPlace } from '../../inspect/backups/place';
import { ownPlace, placeOfBackup } from '../../inspect/backups/place';
import { keysSha256, lineage, settled } from '../../pki/keys-in-force';
import { isWholePki } from '../../pki/whole';
import { keys } from '../../protocol/layout';
import type { Pki } from '../../protocol/machine-config';
import { onObjects } from '../../resources/identity/permissions';
import { areKeysOf, keysInBackups } from '../../resources/identity/pki';
import { done, type Outcome } from '../../resources/shared/resource';
import { readRecord } from '../../store/bucket/records';
import { holdBackup, holdPermissions, releaseBackup, requireHeldBackup } from '../shared/held-backup';
import { oneAfterAnother } from '../shared/phases';
import { fitTask } from './fit';
import { momentTask } from './moment';

/** The cluster keeps its present keys. If the bucket has lost them, they must come from a backup. */
async function requirePresentKeys(context: TaskContext, backupId: string, theirs: Pki): Promise<void> {
  if (areKeysOf(context.state.pki ?? {}, theirs) || (await keysInBackups(context))) return;
  throw new Missing(
    'PkiLost',
    `The bucket has lost the keys of ${context.cluster.name}, and backup ${backupId} is from before they were rotated.`,
    'Nothing was touched. Restore a backup from after the rotation first, which brings the keys back.',
  );
}

async function checkKeys(context: TaskContext, { manifest }: FoundBackup, theirs: Pki): Promise<void> {
  const { cluster, bucket } = context;
  const ours = await readRecord<Pki>(bucket, keys.pki(cluster.id));
  if (isWholePki(ours)) {
    if ([theirs, settled(theirs)].every((each) => lineage(ours).includes(keysSha256(each)))) return;
  } else if (manifest.clusterId === cluster.id) return requirePresentKeys(context, manifest.id, theirs);
  const message = `Backup ${manifest.id} is of another cluster, whose keys these machines do not trust.`;
  throw new Failure('IncompatibleBackup', message, 'Nothing was touched. Use `slipway create --from-backup`.');
}

function chosenBackup(context: TaskContext): Promise<FoundBackup> {
  const { at, backup = '' } = context.operation.options;
  return at ? requireHeldBackup(context) : findBackup(backup);
}

async function checkAndHold(context: TaskContext): Promise<Outcome> {
  const { cluster, operation } = context;
  const backup = await chosenBackup(context);
  checkCompatible(cluster.spec, backup);
  const pki = await readPki(backup);
  await checkKeys(context, backup, pki);
  try {
    // The backup of a moment is held and checked already.
    if (!operation.options.at) await checkSnapshot(await holdBackup(context, backup, pki));
  } catch (error) {
    if (error instanceof Failure) await releaseBackup(context);
    throw error;
  }
  await context.saveLifecycle('restore', { from: cluster.generation, backupId: undefined });
  return done;
}

function momentTasks({ cluster, operation }: Run): Task[] {
  const { at, backup } = operation.options;
  if (!at) return [];
  const place = async (): Promise<BackupPlace> => (backup ? placeOfBackup(backup) : ownPlace(cluster.id));
  return [
    momentTask({ at, place, keys: (context, { base }, own, later) => checkKeys(context, base, later).then(() => own) }),
  ];
}

export const checkBackup: Stage = {
  name: 'Check backup',
  tasks: (run) =>
    oneAfterAnother([...momentTasks(run), fitTask(chosenBackup), ...onlyTask('Check backup', checkAndHold)]),
  permissions: (stack) => [...holdPermissions(stack), onObjects(stack, 'GetObject', keys.pki('*'))],
};
