import { emptyAnswer } from '../../aws/errors';
import { Missing } from '../../failure';
import { keyRevisions, keysInForce, keysSha256, lineage, settled } from '../../pki/keys-in-force';
import { isWholeAuthority, isWholePki } from '../../pki/whole';
import { agentCan } from '../../protocol/agent-features';
import { keys } from '../../protocol/layout';
import type { Pki } from '../../protocol/machine-config';
import { sha256 } from '../../sha256';
import { SMALLEST_PKI_BYTES } from '../../store/bucket/backup-damage';
import { listBackupFiles } from '../../store/bucket/backup-folders';
import type { Listed } from '../../store/bucket/bucket';
import { parseRecord, readRecord } from '../../store/bucket/records';
import type { ResourceState } from '../../store/table/records';
import { type Context, done, type ReadContext, type Resource } from '../shared/resource';
import { removeObjects, type SeenObjects } from './objects';
import { listBucket, onObjects } from './permissions';
import type { UserCa } from './pki-rotation';
import { keyMakers, pkiAt, rotationToFollow, trusting, userCaAt } from './pki-rotation';

const KEY = 'pki';

export interface PkiProps {
  /** The backup whose keys the cluster takes over. */
  restoreFrom?: string;
}

interface SeenPki extends SeenObjects {
  /** Of the objects that are there, those that are not what was stored. */
  damaged: string[];
}

/** An ECDSA certificate with its key is longer. */
const SMALLEST_AUTHORITY_BYTES = 500;

const objectsOf = (id: string): string[] => [keys.pki(id), keys.userCa(id), keys.caCertificate(id)];

/**
 * The cluster's CAs and keys. Its stored id is the SHA-256 of the cluster CAs' certificates, and `userCaSha256` that of
 * the user CAs'. `userCaRenewedAt` says when a lost user CA was last made again, and `step` where a rotation stands.
 */
export const pki: Resource<PkiProps, SeenPki> = {
  kind: KEY,

  desired: ({ restoreFrom }) => [
    { key: KEY, label: 'certificate authorities', needs: [], props: { restoreFrom: restoreFrom?.backupId } },
  ],

  async observe(context) {
    const { bucket, cluster, state } = context;
    const listings = await Promise.all(objectsOf(cluster.id).map((key) => bucket.list(key)));
    const found = listings.flat().filter(({ key }) => objectsOf(cluster.id).includes(key));
    if (found.length === 0) return [];
    const damaged: string[] = [];
    for (const object of found) if (await isDamaged(context, object)) damaged.push(object.key);
    const objects = found.map(({ key }) => key);
    return [{ key: KEY, id: state[KEY]?.id ?? KEY, label: 'certificate authorities', objects, damaged }];
  },

  diff: ({ cluster }, _desired, seen) =>
    [
      ...objectsOf(cluster.id)
        .filter((key) => !seen.objects.includes(key))
        .map((key) => `${key} is missing from the bucket`),
      ...seen.damaged.map((key) => `${key} is damaged, or has been overwritten`),
    ].map((detail) => ({ action: 'change', detail })),

  async ensure(context, { props }) {
    const { bucket, cluster, state } = context;
    const before = state[KEY] ?? {};
    const isOurs = (value: Pki | undefined): value is Pki => isWholePki(value) && areKeysOf(before, value);

    // First, so that no user CA is made for a cluster whose own keys are lost.
    const stored = await storedOnce(context, keys.pki(cluster.id), isOurs, () => firstPki(context, props.restoreFrom));
    const trusted = before.id && (before.userCaSha256 ?? sha256(stored.value.userCaCertificate ?? ''));
    // Kept before pki.json forgets it, so that a poll which is cut short cannot hide that the CA is new.
    if (trusted && !before.userCaSha256) await context.save(KEY, { userCaSha256: trusted });
    const storedUserCa = await storedOnce<UserCa>(context, keys.userCa(cluster.id), isWholeAuthority, async () =>
      (await keyMakers()).newUserCa(),
    );

    const asked = context.lifecycle.rotation;
    const rotation = await rotationToFollow(context, stored.value);
    const userCa = await replaced(
      context,
      keys.userCa(cluster.id),
      storedUserCa,
      await userCaAt(rotation, storedUserCa.value),
    );
    const { value: wanted, etag: pkiEtag } = await replaced(
      context,
      keys.pki(cluster.id),
      stored,
      trusting(await pkiAt(rotation, stored.value), userCa.value),
    );
    const { ca, trustedUserCas } = keysInForce(wanted);
    if ((await bucket.read(keys.caCertificate(cluster.id)))?.body.toString() !== ca.trusted) {
      await bucket.write(keys.caCertificate(cluster.id), ca.trusted);
    }

    const userCaSha256 = sha256(trustedUserCas);
    const isRotated = rotation?.id !== asked?.id || (rotation?.keys.includes('user-ca') && isBehindRotation(context));
    const isRenewed = Boolean(trusted) && trusted !== userCaSha256 && !isRotated;
    if (isRenewed) context.note(renewalNote(context));
    await context.save(KEY, {
      id: sha256(ca.trusted),
      // New keys that nothing uses yet can be made again.
      keysSha256: keysSha256(wanted.rotation?.step === 'trust' ? wanted : settled(wanted)),
      ...keyRevisions(wanted),
      step: stepOf(context),
      rotated: Boolean(wanted.rotation ?? wanted.retired) || undefined,
      pkiEtag,
      userCaEtag: userCa.etag,
      userCaSha256,
      ...(isRenewed && { userCaRenewedAt: new Date().toISOString() }),
    });
    return done;
  },

  remove: removeObjects,
  removeAfter: ['instance-group'],

  permissions: (stack) => ({
    observe: [listBucket(stack), onObjects(stack, 'GetObject', keys.caCertificate('*'))],
    ensure: [
      listBucket(stack),
      onObjects(stack, 'GetObject PutObject', 'clusters/*'),
      onObjects(stack, 'GetObject', 'backups/*'),
      { actions: ['kms:Decrypt', 'kms:GenerateDataKey'], resources: [stack.keyArn] },
    ],
    remove: [onObjects(stack, 'DeleteObject', 'clusters/*')],
  }),
};

function stepOf({ lifecycle: { rotation } }: ReadContext): string | undefined {
  return rotation && `${rotation.id}/${rotation.step}`;
}

/** The next `ensure` will store other keys. */
export const isBehindRotation = (context: ReadContext): boolean => context.state[KEY]?.step !== stepOf(context);

/** The keys that the record knows, or later ones. The first release stored only the id. */
export function areKeysOf(known: ResourceState, candidate: Pki): boolean {
  if (known.keysSha256) return lineage(candidate).includes(String(known.keysSha256));
  return !known.id || known.id === sha256(candidate.ca.certificate);
}

/** Whoever only looks may not read the keys, and goes by the version that `ensure` last checked, or else by the size. */
async function isDamaged({ bucket, cluster, state }: ReadContext, { key, bytes, etag }: Listed): Promise<boolean> {
  const { id, pkiEtag, userCaEtag } = state[KEY] ?? {};
  if (key === keys.caCertificate(cluster.id)) {
    const stored = id ? await bucket.read(key) : undefined;
    return stored !== undefined && sha256(stored.body) !== id;
  }
  const [checked, smallest] =
    key === keys.pki(cluster.id) ? [pkiEtag, SMALLEST_PKI_BYTES] : [userCaEtag, SMALLEST_AUTHORITY_BYTES];
  return checked && etag ? checked !== etag : bytes < smallest;
}

export async function isUserCaLost(context: ReadContext): Promise<boolean> {
  if (!context.state[KEY]?.id) return false;
  const key = keys.userCa(context.cluster.id);
  const stored = (await context.bucket.list(key)).find((object) => object.key === key);
  return !stored || isDamaged(context, stored);
}

function renewalNote({ cluster }: Context): string {
  const then = agentCan(cluster, 'reconfigure')
    ? "People's credentials work again once the members have been restarted to trust it."
    : `People's credentials do not work until \`slipway roll ${cluster.name} --group control-plane\` has replaced the members.`;
  return `The user CA was lost or damaged, and has been made again. ${then}`;
}

interface Version<Value> {
  value: Value;
  etag: string;
}

/** Writes only over what was read, so that new keys, which a member may have taken, are never made twice. */
async function replaced<Value>(
  context: Context,
  key: string,
  stored: Version<Value>,
  value: Value,
): Promise<Version<Value>> {
  const { bucket, cluster } = context;
  const text = JSON.stringify(value);
  if (text === JSON.stringify(stored.value)) return stored;
  await bucket.write(key, text, { keyArn: cluster.stack.keyArn, ifMatch: stored.etag });
  const written = await bucket.read(key);
  if (written?.body.toString() === text) return { value, etag: written.etag };
  throw emptyAnswer(`a read of s3://${bucket.name}/${key}, which has just been written`);
}

/** Whoever first writes in the place of a missing or unusable object wins, and everyone goes on with what was stored. */
async function storedOnce<Value>(
  { bucket, cluster }: Context,
  key: string,
  isUsable: (value: Value | undefined) => value is Value,
  make: () => Promise<Value>,
): Promise<Version<Value>> {
  const present = await bucket.read(key);
  const value = present && parseRecord<Value>(present.body);
  if (present && isUsable(value)) return { value, etag: present.etag };
  const condition = present ? { ifMatch: present.etag } : { ifAbsent: true };
  await bucket.writeJson(key, await make(), { keyArn: cluster.stack.keyArn, ...condition });
  const stored = await bucket.read(key);
  const winner = stored && parseRecord<Value>(stored.body);
  if (stored && isUsable(winner)) return { value: winner, etag: stored.etag };
  throw emptyAnswer(`a read of s3://${bucket.name}/${key}, which exists`);
}

/** The newest copy, among the cluster's backups, of the keys that it has now. */
export async function keysInBackups({
  bucket,
  cluster,
  state,
}: ReadContext): Promise<{ key: string; copy: Pki } | undefined> {
  const copies = (await listBackupFiles(bucket, cluster.id)).filter(({ key }) => key.endsWith('/pki.json'));
  for (const { key } of copies.reverse()) {
    const copy = await readRecord<Pki>(bucket, key);
    if (isWholePki(copy) && areKeysOf(state[KEY] ?? {}, copy)) return { key, copy };
  }
  return undefined;
}

/** `ensure` then puts the user CA's certificate in. */
async function firstPki(context: Context, restoreFrom: string | undefined): Promise<Pki> {
  if (!context.state[KEY]?.id) return restoreFrom ? pkiOfBackup(context, restoreFrom) : (await keyMakers()).newPki('');

  // New keys would lock out every machine and make the Secrets in etcd unreadable.
  const { bucket, cluster } = context;
  const found = await keysInBackups(context);
  if (found) {
    context.note(`The cluster's keys were missing from the bucket or damaged, and have been taken from ${found.key}.`);
    return found.copy;
  }
  throw new Missing(
    'PkiLost',
    `s3://${bucket.name}/${keys.pki(cluster.id)} has gone or is damaged, and no backup holds a copy of it.`,
    'Put the object back from a copy, or delete the cluster and create it again.',
  );
}

/** Only the backup's own keys open its Secrets. A rotation that was under way is taken as complete. */
async function pkiOfBackup({ bucket }: Context, backupId: string): Promise<Pki> {
  const found = await readRecord<Pki>(bucket, keys.backup(backupId, 'pki.json'));
  if (isWholePki(found)) return settled(found);
  throw new Missing('BackupDamaged', `Backup ${backupId} has no usable pki.json.`, 'Restore from another backup.');
}
