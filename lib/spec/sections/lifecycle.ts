import * as z from 'zod';
import { DEFAULT_AUTO_REPAIR } from '../values/limits';
import { duration, matching, S3_URL } from './values';

export const backupSchema = z.strictObject({
  enabled: z.boolean().default(true).describe('Take etcd snapshots on a schedule.'),
  continuous: z
    .boolean()
    .default(true)
    .describe("Stream etcd's changes too, so that a restore can go back to any second."),
  every: duration('1s', '30d').default('15m').describe('The time between snapshots.'),
  keep: duration('1s', '3650d').default('7d').describe('How long a snapshot is kept, with the changes since.'),
  keepAfterDelete: duration('0s', '3650d').default('7d').describe('How long backups outlive the cluster.'),
  drillEvery: duration('1s', '365d').default('1d').describe('The time between trial restores of the newest backup.'),
  copyTo: matching(S3_URL, 'a URL such as s3://bucket/folder')
    .max(512)
    .optional()
    .describe('An `s3://` folder that gets a copy of each backup, and of the changes.'),
  keepCopies: duration('1s', '3650d').optional().describe('How long those copies are kept. Default: for ever.'),
});

export const lifecycleSchema = z.strictObject({
  deletionProtection: z.boolean().default(false).describe('Refuse to delete the cluster. It overrides `ttl`.'),
  ttl: duration('1s', '3650d')
    .nullable()
    .optional()
    .describe(
      'Delete the cluster this long after its creation; `null` is never. Default: what `--ttl` last gave, or else never.',
    ),
  onFailure: z
    .enum(['keep', 'delete'])
    .default('keep')
    .describe('What becomes of a cluster that fails before it was ever ready.'),
  drift: z
    .enum(['report', 'repair'])
    .default('report')
    .describe('What the sweep does about changes made outside Slipway.'),
});

export const timeoutsSchema = z.strictObject({
  bootstrap: duration('1s', '12h').default('30m').describe('How long machines may take to become Ready nodes.'),
  drain: duration('1s', '12h')
    .default('15m')
    .describe("How long a node's drain may wait for its pods, volumes and load balancers."),
});

export const autoRepairSchema = z.strictObject({
  enabled: z
    .boolean()
    .default(DEFAULT_AUTO_REPAIR.enabled)
    .describe('Replace a node that stays unready, or never joins.'),
  unreadyFor: duration('1s', '30d')
    .default(DEFAULT_AUTO_REPAIR.unreadyFor)
    .describe('How long a node may be unready before the next sweep replaces it.'),
});
