// Whether a backup can be restored here, decided before anything is touched.

import { createHash } from 'node:crypto';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import { unless } from '../../aws/errors';
import { Failure, Missing, Refusal } from '../../failure';
import { isWholePki } from '../../pki/whole';
import type { Pki } from '../../protocol/machine-config';
import type { ClusterSpec } from '../../spec/schema';
import { minorNumber, minorOf } from '../../spec/versions';
import { readRecord } from '../../store/bucket/records';
import type { FoundBackup } from './find';

export const SNAPSHOT = 'snapshot.db.gz';
export const PKI = 'pki.json';

export function damaged({ manifest }: FoundBackup, what: string, Kind = Failure): Failure {
  const hint = 'Nothing was touched. Choose another backup: see `slipway backups NAME`.';
  return new Kind('DamagedBackup', `Backup ${manifest.id} is damaged: ${what}.`, hint);
}

/** A backup may be one minor version behind: starting on it is then what an upgrade does. */
export function checkCompatible({ kubernetesVersion = '', network }: ClusterSpec, { manifest }: FoundBackup): void {
  const behind = minorNumber(kubernetesVersion) - minorNumber(manifest.kubernetesVersion);
  const fields = [
    ['network.podCidr', manifest.podCidr, network.podCidr],
    ['network.serviceCidr', manifest.serviceCidr, network.serviceCidr],
  ];
  if (behind !== 0 && behind !== 1) {
    fields.unshift(['kubernetesVersion', minorOf(manifest.kubernetesVersion), minorOf(kubernetesVersion)]);
  }
  const unlike = fields.filter(([, theirs, ours]) => theirs !== ours);
  if (unlike.length === 0) return;
  const list = unlike.map(([field, theirs, ours]) => `its ${field} is ${theirs}, and the cluster's is ${ours}`);
  throw new Refusal(
    409,
    'IncompatibleBackup',
    `Backup ${manifest.id} does not fit: ${list.join('; ')}.`,
    "Nothing was touched. Create a cluster from it with `--from-backup`, from a spec that has the backup's values.",
  );
}

export async function checkSnapshot(backup: FoundBackup): Promise<void> {
  const { bucket, folder, manifest } = backup;
  const get = new GetObjectCommand({ Bucket: bucket.name, Key: folder + SNAPSHOT });
  const body = (await unless(bucket.client.send(get), 'NoSuchKey'))?.Body;
  if (!body) throw damaged(backup, 'its snapshot is missing', Missing);
  const hash = createHash('sha256');
  for await (const chunk of body as AsyncIterable<Uint8Array>) hash.update(chunk);
  if (hash.digest('hex') !== manifest.sha256) throw damaged(backup, "its snapshot's checksum is not the recorded one");
}

export async function readPki(backup: FoundBackup): Promise<Pki> {
  const pki = await readRecord<Pki>(backup.bucket, backup.folder + PKI);
  if (isWholePki(pki)) return pki;
  throw damaged(backup, 'its keys are missing or unreadable', pki ? Failure : Missing);
}
