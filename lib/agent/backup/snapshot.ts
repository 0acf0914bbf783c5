import { createReadStream, createWriteStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { Upload } from '@aws-sdk/lib-storage';
import { s3Anywhere } from '../../aws/s3-anywhere';
import { Failure, messageOf } from '../../failure';
import { Bucket } from '../../store/bucket/bucket';
import { keys, newBackupId } from '../../store/bucket/layout';
import type { Pki } from '../../store/bucket/machine-config';
import type { BackupManifest } from '../../store/bucket/reports';
import type { AgentContext } from '../context';
import { Etcd } from '../etcd/client';
import { runProgram } from '../program';
import { readPki, readSettings } from '../stored';
import { fileSha256, LONG_SECONDS, withScratch } from './scratch';

const DIGEST_BYTES = 32;

interface Backup {
  manifest: BackupManifest;
  archive: string;
  pki: Pki;
}

export async function takeSnapshot(agent: AgentContext): Promise<BackupManifest> {
  const [settings, pki] = await Promise.all([readSettings(agent), readPki(agent)]);
  if (!settings.backup) {
    throw new Failure(
      'BackupsDisabled',
      'Backups are off for this cluster.',
      'Set `backup.enabled` and run `slipway apply`.',
    );
  }
  const { copyTo } = settings.backup;

  return withScratch(agent, 'snapshot', async (folder) => {
    const archive = agent.files.path(`${folder}/snapshot.db.gz`);
    const manifest = await saveVerified(agent, agent.files.path(`${folder}/snapshot.db`), archive);
    const backup = { manifest, archive, pki };
    await store(backup, agent.bucket, (file) => keys.backup(manifest.id, file), settings.keyArn);
    if (copyTo) await copy(backup, copyTo);
    return manifest;
  });
}

async function saveVerified(agent: AgentContext, database: string, archive: string): Promise<BackupManifest> {
  const etcd = new Etcd(agent);
  // First, because it gives up on a stopped etcd, where `snapshot save` would wait.
  const [server] = JSON.parse(await etcd.ctl(['endpoint', 'status', '--write-out=json'])) as {
    Status: { version: string };
  }[];
  const takenAt = new Date();
  await etcd.ctl(['snapshot', 'save', database], { timeoutSeconds: LONG_SECONDS });

  // etcd ends a snapshot with the hash of the rest. `snapshot status` then checks the database's structure.
  const end = (await stat(database)).size - DIGEST_BYTES;
  const digest = await buffer(createReadStream(database, { start: end }));
  if (digest.toString('hex') !== (await fileSha256(database, end - 1))) {
    throw new Error('The snapshot does not match the hash that etcd gave it.');
  }
  const status = await runProgram(
    agent.host.toolPath('etcdutl'),
    ['snapshot', 'status', database, '--write-out=json'],
    {
      timeoutSeconds: LONG_SECONDS,
    },
  );
  const { revision, totalKey } = JSON.parse(status) as { revision: number; totalKey: number };
  await pipeline(createReadStream(database), createGzip(), createWriteStream(archive));

  const { id, name, kubernetesVersion, podCidr, serviceCidr } = agent.config.cluster;
  return {
    formatVersion: 1,
    id: newBackupId(id, takenAt),
    clusterId: id,
    clusterName: name,
    takenAt: takenAt.toISOString(),
    bytes: (await stat(archive)).size,
    sha256: await fileSha256(archive),
    revision,
    totalKeys: totalKey,
    kubernetesVersion,
    etcdVersion: server?.Status.version ?? '',
    podCidr,
    serviceCidr,
  };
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
      Body: createReadStream(backup.archive),
      ...(keyArn && { ServerSideEncryption: 'aws:kms', SSEKMSKeyId: keyArn }),
    },
  }).done();
  await bucket.writeJson(keyOf('pki.json'), backup.pki, { keyArn });
  await bucket.writeJson(keyOf('manifest.json'), backup.manifest);
}

/** Under that bucket's own encryption: a copy must be readable when this stack and its key are gone. */
async function copy(backup: Backup, url: string): Promise<void> {
  const [name = '', ...folders] = url.slice('s3://'.length).split('/').filter(Boolean);
  const { id } = backup.manifest;
  try {
    await store(backup, new Bucket(name, s3Anywhere()), (file) => [...folders, id, file].join('/'));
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
