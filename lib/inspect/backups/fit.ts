// Whether a cluster would take writes after starting from a backup, decided before anything is touched.
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import { unless } from '../../aws/errors';
import { Failure } from '../../failure';
import { agentCan, newerAgentHint } from '../../protocol/agent-features';
import { hasRoom, inMiB, MIB, raiseQuota } from '../../protocol/etcd-space';
import type { ClusterRecord } from '../../store/table/records';
import { damaged, SNAPSHOT } from './check';
import type { FoundBackup } from './find';
import { readSnapshotFacts, type SnapshotFacts } from './snapshot-facts';

type Cluster = Pick<ClusterRecord, 'name' | 'spec' | 'resolved'>;

/** Nothing for a snapshot that is missing or damaged, which the check of its hash then names. */
async function factsOfFile({ bucket, folder }: FoundBackup): Promise<SnapshotFacts | undefined> {
  const get = new GetObjectCommand({ Bucket: bucket.name, Key: folder + SNAPSHOT });
  const body = (await unless(bucket.client.send(get), 'NoSuchKey'))?.Body as Readable | undefined;
  if (!body) return undefined;
  // An error of the download reaches the reader through the last stream.
  const file = pipeline(body, createGunzip({ chunkSize: MIB }), () => {});
  return readSnapshotFacts(file).catch((error: NodeJS.ErrnoException) => {
    if (error instanceof RangeError || error.code?.startsWith('Z_')) return undefined;
    throw error;
  });
}

export async function checkFits(cluster: Cluster, backup: FoundBackup): Promise<void> {
  const { id, dataBytes, alarms } = backup.manifest;
  // Only a newer agent sheds a snapshot's history and alarms. An earlier one starts on the file as it is.
  const shrinks = agentCan(cluster, 'defrag');
  const facts = shrinks && alarms && dataBytes ? { sizeBytes: dataBytes, alarms } : await factsOfFile(backup);
  if (!facts) return;
  if (facts.alarms.includes('CORRUPT')) throw damaged(backup, 'etcd had raised the alarm CORRUPT when it was taken');

  const quotaBytes = cluster.spec.controlPlane.etcd.quotaMiB * MIB;
  const sizeBytes = shrinks ? (dataBytes ?? facts.sizeBytes) : facts.sizeBytes;
  const fits = hasRoom({ sizeBytes, quotaBytes });
  if (!shrinks && (!fits || facts.alarms.includes('NOSPACE'))) {
    throw new Failure(
      'AgentTooOld',
      `Backup ${id} is of a full etcd, and the first release's agent would restore it into a cluster that takes no writes.`,
      `Nothing was touched. Choose an earlier backup, or create a cluster from this one with \`--from-backup\`, after setting ${raiseQuota(Math.max(sizeBytes, quotaBytes))}. Once etcd takes writes, ${newerAgentHint(cluster.name)}.`,
    );
  }
  if (fits) return;
  throw new Failure(
    'BackupTooLarge',
    `Backup ${id} holds up to ${inMiB(sizeBytes)}, which leaves no room in etcd's quota of ${inMiB(quotaBytes)}.`,
    `Nothing was touched. Raise ${raiseQuota(sizeBytes)} with \`slipway apply\`, and try again. Where the backup's cluster runs, \`slipway drill ${backup.manifest.clusterName} --backup ${id}\` measures what the backup needs without its history, which may be less.`,
  );
}
