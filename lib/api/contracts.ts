// What each route takes and answers. A new route is a line in routes.ts, an entry here and a handler.

import * as z from 'zod';
import { KEY_NAMES } from '../protocol/rotation';
import type { Cluster } from '../spec/schema';
import { duration, matching } from '../spec/sections/values';
import { restoreTime } from '../spec/values/times';
import { createCredential } from './credential-contract';
import { MAX_PAGE_SIZE, MAX_UPLOAD_BYTES } from './limits';
import { rollout, rolloutPreview, rolloutRequest, rolloutSummary, selector } from './rollout-schema';
import type { RouteName } from './routes';
import * as schemas from './schemas';

export interface Contract {
  summary: string;
  /** What `{name}` in the path may be. Default: a cluster's name. */
  name?: z.ZodString;
  query?: z.ZodObject;
  /** `spec` is a cluster spec in YAML or JSON. Any other body is JSON. */
  body?: z.ZodType | 'spec';
  /** Default: the limit of a spec. */
  maxBodyBytes?: number;
  headers?: Record<string, string>;
  status: 200 | 202;
  answer: z.ZodType;
}

const flag = (meaning: string): z.ZodOptional<z.ZodType<boolean, string>> =>
  z.stringbool().optional().describe(meaning);
const paging = z.strictObject({
  limit: z.coerce.number().int().min(1).max(MAX_PAGE_SIZE).optional(),
  nextToken: z.string().max(2048).optional(),
});
const fromBackup = z.string().min(1).max(1024).optional().describe("A backup's id, or the s3:// URL of its folder.");
const at = restoreTime
  .optional()
  .describe(
    'A time in RFC 3339, or `latest`. A backup that is named with it only says whose backups to take, and from where.',
  );
const machineFlags = {
  updateImage: flag("Move to each image's newest release."),
  force: flag(
    'Replace a machine even if its drain does not end in time, give a restarted component five minutes, and upgrade though a removed API is in use.',
  ),
};
const ttl = z
  .union([z.literal('none'), duration('1s', '3650d')], 'must be a duration from 1s to 3650d, such as 8h, or none')
  .optional()
  .describe("Instead of the spec's `lifecycle.ttl`: a duration, or `none`. It stays when a later spec has no `ttl`.");
const deleted = flag('Of deleted clusters whose specs are still kept, instead of those that exist.');
const namePattern = matching(/^[a-z0-9._-]{1,200}$/, 'a pattern of names, such as ci-*');
const backupId = z.string().min(1).max(1024);
const repeatable = { 'Idempotency-Key': 'The same key again gives the same operation.' };
const starts = { status: 202, answer: schemas.operation, headers: repeatable } as const;

export const contracts = {
  getInfo: { summary: 'Describe the stack and the caller.', status: 200, answer: schemas.info },
  listClusters: {
    summary: 'List clusters.',
    query: paging.extend({
      deleted,
      labels: selector.optional().describe('Only those that match, such as `env=dev`. A page may then be empty.'),
    }),
    status: 200,
    answer: schemas.page(schemas.cluster),
  },
  createCluster: {
    summary: 'Create a cluster of any name. Only this route takes the backup of a cluster of another name.',
    query: z.strictObject({ fromBackup, at, ttl }),
    body: 'spec',
    ...starts,
  },
  getCluster: {
    summary: 'Read a cluster. The header `ETag` repeats its `etag`.',
    query: z.strictObject({ deleted }),
    status: 200,
    answer: schemas.cluster,
  },
  putCluster: {
    summary: 'Create, resume or update the cluster. The name in the spec must be the one in the path.',
    query: z.strictObject({ fromBackup, at, ttl, ...machineFlags }),
    body: 'spec',
    ...starts,
    headers: {
      ...repeatable,
      'If-None-Match': 'With `*`, only create: answer 409 if the name is taken.',
      'If-Match': "A plan's `etag`, or the `ETag` of a GET: answer 412 if the cluster has changed since.",
    },
  },
  deleteCluster: {
    summary: 'Delete the cluster, after cancelling what is running.',
    query: z.strictObject({
      purge: flag(
        'Keep nothing of the cluster: no volume, backup, spec or upload. If the name has no cluster, remove all that deletes and plans have left of it.',
      ),
    }),
    ...starts,
  },
  listOperations: {
    summary: 'List operations, newest first. They stay readable after a delete.',
    query: paging,
    status: 200,
    answer: schemas.page(schemas.operation),
  },
  getOperation: { summary: 'Read an operation, with its tasks.', status: 200, answer: schemas.operation },
  cancelOperation: { summary: 'Cancel the running operation.', status: 200, answer: schemas.operation },
  refreshStatus: {
    summary: 'Ask a control-plane member to publish its status now.',
    status: 202,
    answer: schemas.command,
  },
  getCommand: { summary: 'Read the state of a status or backup command.', status: 200, answer: schemas.command },
  getValidation: {
    summary: "Compare the spec with what AWS has now, and with the members' last status.",
    status: 200,
    answer: schemas.validation,
  },
  listMachines: {
    summary: "List the instances of the cluster's groups, whether they have joined or not.",
    status: 200,
    answer: z.object({ items: z.array(schemas.machine) }),
  },
  getConnection: { summary: 'Read what a kubeconfig needs.', status: 200, answer: schemas.connection },
  createCredential,
  planCluster: {
    summary: 'List what a PUT of this spec would change, and the monthly cost. Changes nothing.',
    query: z.strictObject({ ...machineFlags, ttl }),
    body: 'spec',
    status: 200,
    answer: schemas.plan,
  },
  getIamPolicy: {
    summary: 'Give the policy that a borrowed instance profile needs.',
    query: z.strictObject({ role: z.enum(['control-plane', 'worker']) }),
    body: 'spec',
    status: 200,
    answer: schemas.iamPolicy,
  },
  exportTerraform: {
    summary: "Give the spec's AWS resources as Terraform files, with imports if the cluster exists. Changes nothing.",
    body: 'spec',
    status: 200,
    answer: schemas.terraformExport,
  },
  putUpload: {
    summary: "Store a file under its SHA-256, for this cluster's spec to name as upload://SHA256.",
    body: z.strictObject({ content: z.base64() }),
    // In base64, and with room for the JSON around it.
    maxBodyBytes: Math.ceil(MAX_UPLOAD_BYTES / 3) * 4 + 64,
    status: 200,
    answer: z.object({ reference: z.string(), bytes: z.number() }),
  },
  listBackups: {
    summary: 'List backups, newest first, with those of deleted clusters of this name.',
    query: paging,
    status: 200,
    answer: schemas.page(schemas.backup),
  },
  takeBackup: { summary: 'Take a backup now.', status: 202, answer: schemas.command },
  restoreCluster: {
    summary: 'Restore etcd to one of its own backups, or to a time. Later writes are lost.',
    body: z
      .strictObject({ backup: backupId.optional(), at })
      .refine(({ backup, at }) => backup ?? at, 'give `backup` or `at`'),
    ...starts,
  },
  drillCluster: {
    summary:
      'Restore a backup, by default the newest, into a scratch etcd, write to it, read it back, and replay the changes since.',
    body: z.strictObject({ backup: backupId.optional() }),
    ...starts,
  },
  defragCluster: { summary: 'Compact and defragment etcd, and clear the alarm of a full one.', ...starts },
  rollCluster: {
    summary: 'Replace all machines, or those of one group, or one node.',
    body: z.strictObject({
      group: z.string().min(1).max(253).optional(),
      node: z.string().min(1).max(253).optional(),
      updateImage: z.boolean().optional(),
      force: z.boolean().optional(),
    }),
    ...starts,
  },
  rotateKeys: {
    summary:
      'With `keys`, trust new keys beside the old and move the cluster to them. With `complete`, drop the old keys.',
    body: z
      .strictObject({
        keys: z
          .array(z.enum(['all', ...KEY_NAMES]))
          .min(1)
          .optional(),
        complete: z.boolean().optional(),
        force: z.boolean().optional(),
      })
      .refine(({ keys, complete }) => Boolean(keys) !== Boolean(complete), 'needs either keys or complete'),
    ...starts,
  },
  stopCluster: {
    summary: 'End every machine and NAT gateway, and keep the data, the addresses and the endpoint.',
    body: z.strictObject({
      force: z.boolean().optional().describe('Also if it might not start again, or no last backup can be taken.'),
    }),
    ...starts,
  },
  startCluster: { summary: 'Bring a stopped cluster back at its old sizes.', ...starts },
  diagnoseCluster: {
    summary: 'Name the likeliest cause of a failure, and gather the evidence. Changes nothing.',
    body: z.strictObject({
      operation: z
        .string()
        .regex(/^[\w-]{1,100}$/, "an operation's id")
        .optional()
        .describe('Default: the newest.'),
    }),
    status: 200,
    answer: schemas.diagnosis,
  },
  previewRollout: {
    summary: 'List what a rollout would do. The name is a pattern, in which `_` is any text. Changes nothing.',
    name: namePattern,
    body: rolloutRequest,
    status: 200,
    answer: rolloutPreview,
  },
  startRollout: {
    summary:
      'Update clusters in waves. The name is a pattern, in which `_` is any text. If the same rollout is still running, give that.',
    name: namePattern,
    body: rolloutRequest,
    status: 202,
    answer: rollout,
  },
  cancelRollout: {
    summary: "Start no further update. The name is the rollout's own pattern.",
    name: namePattern,
    status: 200,
    answer: rollout,
  },
  listRollouts: {
    summary: 'List rollouts, newest first.',
    query: paging,
    status: 200,
    answer: schemas.page(rolloutSummary),
  },
  getRollout: { summary: 'Read a rollout, with its clusters.', status: 200, answer: rollout },
  startSweep: { summary: 'Run the scheduled sweep now.', status: 202, answer: schemas.sweep },
  getSweep: { summary: "Read a sweep's result.", status: 200, answer: schemas.sweep },
  recoverClusters: {
    summary: "Rebuild the table's missing clusters from the bucket and the tags.",
    status: 200,
    answer: schemas.recovery,
  },
} as const satisfies Record<RouteName, Contract>;

type Of<Name extends RouteName> = (typeof contracts)[Name];

export type Answer<Name extends RouteName> = z.infer<Of<Name>['answer']>;
export type Query<Name extends RouteName> = Of<Name> extends { query: infer Schema } ? z.infer<Schema> : undefined;
/** `Spec` is how a spec is held: as text by the client, and parsed by a handler. */
export type Body<Name extends RouteName, Spec = Cluster> =
  Of<Name> extends { body: infer Schema } ? (Schema extends 'spec' ? Spec : z.infer<Schema>) : undefined;
