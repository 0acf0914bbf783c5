import { backupsPrefix, isBackupId, keys } from '../../protocol/layout';
import { seconds } from '../../spec/values/durations';
import { expiryOf, listBackupFiles, removeBackups, startExpiry, writeMarker } from '../../store/bucket/backup-folders';
import type { SeenObjects } from '../identity/objects';
import { listBucket, onObjects } from '../identity/permissions';
import { isPurging } from '../shared/removal';
import { done, type ReadContext, type Resource } from '../shared/resource';

const KEY = 'backup-store';
const LABEL = 'backup store';

/** For an operation's notes. `objects` are the keys in the cluster's folder. */
export function keptBackupsNote({ bucket, cluster }: ReadContext, objects: string[], keepUntil: string): string {
  const backups = objects
    .flatMap((key) => (key.endsWith('/manifest.json') ? (key.split('/').at(-2) ?? []) : []))
    .filter((id) => !isBackupId(id) || !objects.includes(keys.writtenOff(id)));
  const where = `in s3://${bucket.name}/${backupsPrefix(cluster.id)} until ${keepUntil}`;
  if (backups.length === 0) return `Kept the files of an unfinished backup ${where}.`;
  const count = `${backups.length} ${backups.length === 1 ? 'backup' : 'backups'}`;
  return `Kept ${count} ${where}. The newest is ${backups.sort().at(-1)}.`;
}

/** The cluster's folder of backups. Removing it hands the backups to the sweep, which deletes them at `keepUntil`. */
export const backupStore: Resource<{ prefix: string }, SeenObjects> = {
  kind: KEY,

  desired: ({ id, spec }) =>
    spec.backup.enabled ? [{ key: KEY, label: LABEL, needs: [], props: { prefix: backupsPrefix(id) } }] : [],

  async observe(context) {
    const { bucket, cluster, state } = context;
    // With backups off, a restore still brings some. They are no drift: an operation or the sweep lets them expire.
    const inOperation = 'purge' in context;
    if (!cluster.spec.backup.enabled && !state[KEY]?.id && !inOperation) return [];
    const id = backupsPrefix(cluster.id);
    const listed = await listBackupFiles(bucket, cluster.id);
    if (listed.length === 0 || (!isPurging(context) && (await expiryOf(bucket, cluster.id, listed)))) return [];
    return [{ key: KEY, id, label: LABEL, objects: listed.map(({ key }) => key) }];
  },

  diff: ({ cluster }, _desired, seen) =>
    seen.objects.includes(keys.backupStore(cluster.id)) ? [] : [{ action: 'change', detail: 'store.json is missing' }],

  async ensure(context, { props }) {
    if (!context.state[KEY]?.id) await context.save(KEY, { id: props.prefix });
    await writeMarker(context.bucket, context.cluster);
    return done;
  },

  async remove(context, { objects }) {
    const { bucket, cluster } = context;
    const keepsNone = seconds(cluster.spec.backup.keepAfterDelete) === 0;
    if (keepsNone && !context.purge) context.note('No backup is kept: `backup.keepAfterDelete` is 0s.');
    // Changes are of no use without a backup to replay them on.
    const hasNone = objects.every((key) => key === keys.backupStore(cluster.id));
    if (context.purge || keepsNone || hasNone) await removeBackups(bucket, cluster.id);
    else context.note(keptBackupsNote(context, objects, await startExpiry(bucket, cluster)));
    return done;
  },

  removeAfter: ['instance-group'],

  permissions: (stack) => ({
    observe: [listBucket(stack), onObjects(stack, 'GetObject', keys.backupStore('*'))],
    ensure: [onObjects(stack, 'PutObject', keys.backupStore('*'))],
    remove: [onObjects(stack, 'PutObject', keys.backupStore('*')), onObjects(stack, 'DeleteObject', 'backups/*')],
  }),
};
