// What the API takes and answers. The client's types and the OpenAPI document are derived from these.

import * as z from 'zod';
import { KEY_NAMES, ROTATION_STEPS } from '../protocol/rotation';
import type { ClusterSpec } from '../spec/schema';
import { OPERATION_KINDS, PHASES } from '../store/table/records';
import type { credential } from './credential-contract';
import { cause, etcdSpace, health, statusAt, time } from './health-schema';
import { fieldProblem } from './plan-schema';

export { cause } from './health-schema';
export { type Plan, plan } from './plan-schema';

const phase = z.enum(PHASES);
const status = z.enum(['running', 'succeeded', 'failed', 'cancelled']);
const caller = z.object({ arn: z.string() });
const finding = z.object({
  kind: z.string(),
  name: z.string(),
  message: z.string(),
  action: z.string().optional().describe('Of drift: what an apply would do about it.'),
});

export const problem = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.number(),
    code: z.string().describe('A stable name that scripts may match.'),
    detail: z.string(),
    hint: z.string().optional(),
    errors: z.array(fieldProblem).optional(),
  })
  .meta({ id: 'Problem' });

export const info = z
  .object({
    stack: z.string(),
    accountId: z.string(),
    region: z.string(),
    defaultKubernetesVersion: z.string(),
    kubernetesVersions: z.array(z.string()).optional().describe('If given, the only versions that the stack runs.'),
    caller,
  })
  .meta({ id: 'Info' });

export const cluster = z
  .object({
    name: z.string(),
    id: z.string(),
    labels: z.record(z.string(), z.string()),
    phase,
    health,
    risks: z
      .array(
        z.object({
          kind: z.enum(['EndOfLife', 'Image', 'Backup', 'Certificate', 'Expiry', 'Schedule']),
          summary: z.string(),
          message: z.string(),
        }),
      )
      .describe('What goes wrong with time, unless someone acts. `summary` has no space, for a column.'),
    upcoming: z
      .object({ stop: time.optional(), start: time.optional(), maintenance: time.optional() })
      .optional()
      .describe("The schedule's next triggers, and when the next maintenance window opens. Absent in a list."),
    endpoint: z.string().nullable().describe('The Kubernetes API, by its DNS name if it has one.'),
    loadBalancerEndpoint: z.string().nullable(),
    issuerUrl: z.string().optional().describe("The issuer of its service accounts' tokens, once preflight has passed."),
    kubernetesVersion: z.string().optional().describe('The one that is wanted. Exact, once preflight has resolved it.'),
    runningVersions: z.array(z.string()).describe('Those that its nodes were last seen to run, oldest first.'),
    etag: z.string().describe('For `If-Match`. It moves with each operation that may have changed the cluster.'),
    createdAt: time,
    createdBy: caller,
    readyAt: time.optional(),
    deletedAt: time.optional(),
    keptUntil: time.optional().describe('Of a deleted cluster: when its spec and its backups expire.'),
    expiresAt: time.optional().describe('When its `ttl` ends, and the sweep deletes it.'),
    operation: z.string().optional().describe('The id of the operation that is running.'),
    pending: z.array(finding).describe('What a cancelled or failed operation, or a rotation of keys, has left to do.'),
    rotation: z
      .object({
        keys: z.array(z.enum(KEY_NAMES)),
        step: z.enum(ROTATION_STEPS),
        movedAt: time.optional(),
        completedAt: time.optional(),
      })
      .optional()
      .describe('The last rotation of keys. `movedAt` is the end of its first command.'),
    restorable: z
      .object({ from: time, to: time })
      .optional()
      .describe(
        'The times that a restore can go back to, but for gaps. Absent in a list, and where no changes are streamed.',
      ),
    cost: z
      .object({
        monthlyUsd: z.number(),
        complete: z.boolean().describe('False if the sum leaves out an item with no known price.'),
        notes: z.array(z.string()),
      })
      .optional()
      .describe('As `plan` estimates it, when the spec was last applied.'),
    validation: z
      .object({
        valid: z.boolean(),
        checkedAt: time,
        statusAt,
        driftCheckedAt: time.optional(),
        etcd: etcdSpace.optional(),
        newestBackupAt: time.optional(),
        failures: z.array(finding),
        warnings: z.array(finding),
      })
      .optional()
      .describe('The last stored result. Absent while an operation changes the cluster, and until the next check.'),
    spec: z
      .custom<ClusterSpec & { lifecycle: { ttl: string | null } }>()
      .meta({ type: 'object', description: 'As accepted, with its defaults filled in.' }),
  })
  .meta({ id: 'Cluster' });

export const operation = z
  .object({
    id: z.string(),
    cluster: z.string(),
    clusterId: z.string(),
    kind: z.enum(OPERATION_KINDS),
    status,
    requestedBy: caller,
    reason: z.string().optional().describe('Why Slipway itself started it.'),
    startedAt: time,
    endedAt: time.optional(),
    executions: z.array(z.object({ arn: z.string(), consoleUrl: z.string(), status: z.string().optional() })),
    steps: z.array(
      z.object({
        name: z.string(),
        status,
        startedAt: time,
        endedAt: time.optional(),
        waitingFor: z.string().optional(),
      }),
    ),
    tasks: z
      .array(
        z.object({
          key: z.string(),
          label: z.string(),
          step: z.string(),
          status,
          after: z.array(z.string()).describe('The keys of the tasks that it waited for.'),
          startSeconds: z.number(),
          endSeconds: z.number().optional(),
          lastLookSeconds: z.number().optional(),
          looks: z.number(),
          error: cause.optional(),
          waitingFor: z.string().optional(),
        }),
      )
      .optional()
      .describe("Each resource and check, in seconds on the operation's clock. Lists leave this out."),
    notes: z.array(z.string()),
    error: cause.optional(),
  })
  .meta({ id: 'Operation' });

export const validation = z
  .object({
    valid: z.boolean(),
    checkedAt: time,
    statusAt,
    phase: phase.describe("The cluster's, with this result."),
    health,
    newestBackupAt: time.optional(),
    etcd: etcdSpace.optional(),
    instanceGroups: z.array(
      z.object({
        name: z.string(),
        role: z.string(),
        machineType: z.string(),
        min: z.number(),
        max: z.number(),
        subnets: z.array(z.string()),
      }),
    ),
    nodes: z.array(
      z.object({
        name: z.string(),
        role: z.string(),
        ready: z.boolean(),
        instanceId: z.string().optional(),
        group: z.string().optional(),
        version: z.string().optional().describe("Its kubelet's."),
      }),
    ),
    failures: z.array(finding),
    warnings: z.array(finding),
  })
  .meta({ id: 'Validation' });

export const machine = z
  .object({ instanceId: z.string(), group: z.string(), zone: z.string(), state: z.string() })
  .meta({ id: 'Machine' });

export const backup = z
  .object({
    id: z.string(),
    takenAt: time,
    bytes: z.number(),
    clusterId: z.string(),
    kubernetesVersion: z.string(),
    revision: z.number(),
  })
  .meta({ id: 'Backup' });

export const command = z
  .object({
    id: z.string(),
    status: z.enum(['running', 'succeeded', 'failed']),
    backup: backup.optional().describe('What a backup command stored.'),
    error: cause.optional(),
  })
  .meta({ id: 'Command' });

export const connection = z
  .object({ clusterId: z.string(), endpoint: z.string(), loadBalancerEndpoint: z.string(), caCertificate: z.string() })
  .meta({ id: 'Connection' });

export const iamPolicy = z
  .object({ policy: z.object({ Version: z.string(), Statement: z.array(z.unknown()) }), notes: z.array(z.string()) })
  .meta({ id: 'IamPolicy' });

export const terraformExport = z
  .object({
    clusterId: z.string(),
    live: z.boolean().describe('Whether the cluster exists.'),
    files: z.array(z.object({ path: z.string(), content: z.string() })),
    resources: z.number(),
    imports: z.number(),
    staysWithSlipway: z.array(z.string()),
    notes: z.array(z.string()),
  })
  .meta({ id: 'TerraformExport' });

export const diagnosis = z
  .object({
    cluster: z.string(),
    operation: z.string().optional(),
    source: z.enum(['live', 'capture']).describe('A capture was taken when a create failed.'),
    takenAt: time,
    cause,
    alsoSeen: z.array(cause),
    gaps: z.array(z.string()).describe('What could not be gathered, and why.'),
    files: z.array(z.string()),
    archive: z.string().describe('A .tar.gz, in base64.'),
  })
  .meta({ id: 'Diagnosis' });

export const sweep = z
  .object({
    id: z.string(),
    status: z.enum(['running', 'succeeded', 'failed']),
    clusters: z.number().optional().describe('How many were checked.'),
    invalid: z.array(z.string()).optional(),
    strays: z
      .array(z.object({ clusterId: z.string(), resource: z.string() }))
      .optional()
      .describe('Resources of clusters that the table does not know. They are never deleted.'),
    problems: z.array(z.string()).optional().describe('What could not be checked.'),
    error: cause.optional(),
  })
  .meta({ id: 'Sweep' });

export const recovery = z
  .object({
    recovered: z.array(z.string()),
    skipped: z.array(z.object({ id: z.string(), reason: z.string() })),
    more: z.boolean().describe('There was no time for the rest: ask again.'),
  })
  .meta({ id: 'Recovery' });

export function page<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; nextToken: z.ZodOptional<z.ZodString> }> {
  return z.object({ items: z.array(item), nextToken: z.string().optional().describe('Absent on the last page.') });
}

export type Backup = z.infer<typeof backup>;
export type ClusterView = z.infer<typeof cluster>;
export type Command = z.infer<typeof command>;
export type Connection = z.infer<typeof connection>;
export type Credential = z.infer<typeof credential>;
export type Diagnosis = z.infer<typeof diagnosis>;
export type Info = z.infer<typeof info>;
export type Operation = z.infer<typeof operation>;
export type Problem = z.infer<typeof problem>;
export type Recovery = z.infer<typeof recovery>;
export type Sweep = z.infer<typeof sweep>;
export type TerraformExport = z.infer<typeof terraformExport>;
export type Validation = z.infer<typeof validation>;
