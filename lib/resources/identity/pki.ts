import { emptyAnswer } from '../../aws/errors';
import { Missing } from '../../failure';
import { backupsPrefix, keys } from '../../protocol/layout';
import type { KeyPair, Pki } from '../../protocol/machine-config';
import { sha256 } from '../../sha256';
import { type Context, done, type Resource } from '../shared/resource';
import { existing, removeObjects, type SeenObjects } from './objects';
import { listBucket, onObjects } from './permissions';

const KEY = 'pki';

export interface PkiProps {
  /** The backup whose keys the cluster takes over. */
  restoreFrom?: string;
}

/** Most invocations make no keys, and the certificate library is slow to load. */
const keyMakers = (): Promise<typeof import('../../pki/cluster-pki')> => import('../../pki/cluster-pki');

const objectsOf = (id: string): string[] => [keys.pki(id), keys.userCa(id), keys.caCertificate(id)];

/** The cluster's CAs and keys. Its stored id is the SHA-256 of the cluster CA's certificate. */
export const pki: Resource<PkiProps, SeenObjects> = {
  kind: KEY,

  desired: ({ restoreFrom }) => [
    { key: KEY, label: 'certificate authorities', needs: [], props: { restoreFrom: restoreFrom?.backupId } },
  ],

  async observe({ bucket, cluster, state }) {
    const objects = await existing(bucket, ...objectsOf(cluster.id));
    return objects.length ? [{ key: KEY, id: state[KEY]?.id ?? KEY, label: 'certificate authorities', objects }] : [];
  },

  diff: ({ cluster }, _desired, seen) =>
    objectsOf(cluster.id)
      .filter((key) => !seen.objects.includes(key))
      .map((key) => ({ action: 'change', detail: `${key} is missing from the bucket` })),

  async ensure(context, { props }) {
    const { bucket, cluster, state } = context;
    const userCa = await storedOnce<KeyPair>(context, keys.userCa(cluster.id), async () =>
      (await keyMakers()).newUserCa(),
    );
    const unapplied = props.restoreFrom !== state[KEY]?.restoredFrom ? props.restoreFrom : undefined;
    const stored = await storedOnce(context, keys.pki(cluster.id), () => firstPki(context, userCa, unapplied));

    // Only the backup's own keys open its Secrets and verify its tokens. People's certificates do not carry over.
    const base = unapplied ? await pkiOfBackup(context, unapplied) : stored;
    const wanted: Pki = { ...base, userCaCertificate: userCa.certificate };
    if (JSON.stringify(wanted) !== JSON.stringify(stored)) {
      await bucket.writeJson(keys.pki(cluster.id), wanted, { keyArn: cluster.stack.keyArn });
      if (!unapplied)
        context.note('The user CA was lost and has been made again. Roll the control plane, so that it is trusted.');
    }

    if ((await bucket.read(keys.caCertificate(cluster.id)))?.body.toString() !== wanted.ca.certificate) {
      await bucket.write(keys.caCertificate(cluster.id), wanted.ca.certificate);
    }
    await context.save(KEY, { id: sha256(wanted.ca.certificate), restoredFrom: props.restoreFrom });
    return done;
  },

  remove: removeObjects,
  removeAfter: ['instance-group'],

  permissions: (stack) => ({
    observe: [listBucket(stack)],
    ensure: [
      listBucket(stack),
      onObjects(stack, 'GetObject PutObject', 'clusters/*'),
      onObjects(stack, 'GetObject', 'backups/*'),
      { actions: ['kms:Decrypt', 'kms:GenerateDataKey'], resources: [stack.keyArn] },
    ],
    remove: [onObjects(stack, 'DeleteObject', 'clusters/*')],
  }),
};

/** Whoever writes first wins, and everyone goes on with what was stored. */
async function storedOnce<Value>(
  { bucket, cluster }: Context,
  key: string,
  make: () => Promise<Value>,
): Promise<Value> {
  const present = await bucket.readJson<Value>(key);
  if (present) return present;
  const made = await make();
  if (await bucket.writeJson(key, made, { keyArn: cluster.stack.keyArn, ifAbsent: true })) return made;
  const winner = await bucket.readJson<Value>(key);
  if (!winner) throw emptyAnswer(`a read of s3://${bucket.name}/${key}, which exists`);
  return winner;
}

async function firstPki(context: Context, userCa: KeyPair, restoreFrom: string | undefined): Promise<Pki> {
  if (restoreFrom) return pkiOfBackup(context, restoreFrom);
  if (!context.state[KEY]?.id) return (await keyMakers()).newPki(userCa.certificate);

  // New keys would lock out every machine and make the Secrets in etcd unreadable.
  const { bucket, cluster } = context;
  const copies = (await bucket.list(backupsPrefix(cluster.id))).filter(({ key }) => key.endsWith('/pki.json'));
  for (const { key } of copies.reverse()) {
    const copy = await bucket.readJson<Pki>(key);
    if (!copy || sha256(copy.ca.certificate) !== context.state[KEY].id) continue;
    context.note(`The cluster's keys were missing from the bucket, and have been taken from ${key}.`);
    return copy;
  }
  throw new Missing(
    'PkiLost',
    `s3://${bucket.name}/${keys.pki(cluster.id)} has gone, and no backup holds a copy of it.`,
    'Put the object back from a copy, or delete the cluster and create it again.',
  );
}

async function pkiOfBackup({ bucket }: Context, backupId: string): Promise<Pki> {
  const found = await bucket.readJson<Pki>(keys.backup(backupId, 'pki.json'));
  if (found) return found;
  throw new Missing('BackupDamaged', `Backup ${backupId} has no pki.json.`, 'Restore from another backup.');
}
