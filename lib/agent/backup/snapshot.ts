// Taking a backup: a snapshot, the cluster's keys and a manifest, in the bucket and in the user's copy.
import { Upload } from '@aws-sdk/lib-storage';
import { Failure, messageOf } from '../../failure';
import { isWholePki } from '../../pki/whole';
import { hasRoom } from '../../protocol/etcd-space';
import { keys, newBackupId } from '../../protocol/layout';
import type { Pki } from '../../protocol/machine-config';
import type { BackupManifest } from '../../protocol/reports';
import type { Bucket } from '../../store/bucket/bucket';
import { readRecord } from '../../store/bucket/records';
import { NotReady } from '../base/errors';
import { readSettings } from '../base/stored';
import { wantedQuotaBytes } from '../etcd/quota';
import type { BackupMachine, Snapshot } from './machine';

interface Backup {
  manifest: BackupManifest;
  snapshot: Snapshot;
  pki: Pki;
}

export async function readKeys({ bucket, config }: BackupMachine): Promise<Pki> {
  const pki = await readRecord<Pki>(bucket, keys.pki(config.cluster.id));
  if (!pki) throw new NotReady("the cluster's keys are missing from the bucket, or cannot be read");
  if (isWholePki(pki)) return pki;
  const message = "The cluster's keys in the bucket are damaged, and a backup is of no use without them.";
  throw new Failure('PkiMissing', message, 'Run `slipway apply`, which takes them from an earlier backup.');
}

async function chainOf(
  machine: BackupMachine,
  { generation, savedAt }: Snapshot,
  streamed: boolean,
): Promise<BackupManifest['chain']> {
  if (!generation) return undefined;
  const noted = streamed ? await machine.streamPosition() : undefined;
  const position =
    noted?.generation === generation ? { generation, revision: noted.revision, until: noted.until } : undefined;
  return { generation, savedAt: savedAt.toISOString(), streamed, position };
}

export async function takeSnapshot(machine: BackupMachine): Promise<BackupManifest> {
  const settings = await readSettings(machine);
  if (!settings.backup) {
    throw new Failure(
      'BackupsDisabled',
      'Backups are off for this cluster.',
      'Set `backup.enabled` and run `slipway apply`.',
    );
  }
  const { copyTo, continuous: streamed = false } = settings.backup;

  const stored = await machine.withSnapshot(async (snapshot) => {
    const { id, name, kubernetesVersion, podCidr, serviceCidr } = machine.config.cluster;
    const manifest: BackupManifest = {
      formatVersion: 1,
      id: newBackupId(id, snapshot.takenAt),
      clusterId: id,
      clusterName: name,
      takenAt: snapshot.takenAt.toISOString(),
      ...snapshot.facts,
      chain: await chainOf(machine, snapshot, streamed),
      kubernetesVersion,
      podCidr,
      serviceCidr,
    };
    // Read after the snapshot, which may hold Secrets under a key that a rotation has made meanwhile.
    const backup = { manifest, snapshot, pki: await readKeys(machine) };
    await store(backup, machine.bucket, (file) => keys.backup(manifest.id, file), settings.keyArn);
    if (copyTo) await copy(machine, backup, copyTo);
    return manifest;
  });
  await measureIfTight(machine, stored);
  return stored;
}

/** What a full etcd has in use is mostly history, or all data. Only a trial restore tells, and a restore must know. */
async function measureIfTight(machine: BackupMachine, { id, dataBytes }: BackupManifest): Promise<void> {
  try {
    if (!dataBytes || hasRoom({ sizeBytes: dataBytes, quotaBytes: await wantedQuotaBytes(machine) })) return;
    await machine.readBack(id);
  } catch (error) {
    machine.log(`Backup ${id} is stored, but: ${messageOf(error)}`);
  }
}

type BackupFile = Parameters<typeof keys.backup>[1];

async function store(
  backup: Backup,
  bucket: Bucket,
  keyOf: (file: BackupFile) => string,
  keyArn?: string,
): Promise<void> {
  await new Upload({
    client: bucket.client,
    params: {
      Bucket: bucket.name,
      Key: keyOf('snapshot.db.gz'),
      Body: backup.snapshot.open(),
      ...(keyArn && { ServerSideEncryption: 'aws:kms', SSEKMSKeyId: keyArn }),
    },
  }).done();
  await bucket.writeJson(keyOf('pki.json'), backup.pki, { keyArn });
  await bucket.writeJson(keyOf('manifest.json'), backup.manifest);
}

/** The bucket of `backup.copyTo`, and the folder in it, which is empty or ends in a slash. */
export function copyPlace(machine: BackupMachine, url: string): { bucket: Bucket; root: string } {
  const [name = '', ...folders] = url.slice('s3://'.length).split('/').filter(Boolean);
  return { bucket: machine.otherBucket(name), root: folders.map((folder) => `${folder}/`).join('') };
}

/** Under that bucket's own encryption: a copy must be readable when this stack and its key are gone. */
async function copy(machine: BackupMachine, backup: Backup, url: string): Promise<void> {
  const { bucket, root } = copyPlace(machine, url);
  const { id } = backup.manifest;
  try {
    await store(backup, bucket, (file) => `${root}${id}/${file}`);
  } catch (cause) {
    const message = `Backup ${id} is stored, but its copy to ${url} failed: ${messageOf(cause)}`;
    throw new Failure(
      'BackupCopyFailed',
      message,
      "Check that the bucket exists and lets the control plane's role write.",
      { cause },
    );
  }
}
