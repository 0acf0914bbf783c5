// The cluster spec. Rules that span fields are in checks/; `parseCluster` applies both.
import * as z from 'zod';
import { accessEntrySchema, iamSchema, type serviceAccountSchema } from './sections/access';
import { addonSchema } from './sections/addons';
import { maintenanceSchema, scheduleSchema } from './sections/calendar';
import { registriesSchema, trustedCasSchema } from './sections/company';
import { autoRepairSchema, backupSchema, lifecycleSchema, timeoutsSchema } from './sections/lifecycle';
import {
  controlPlaneSchema,
  labelKey,
  labelValue,
  type machineFieldsSchema,
  workerGroupSchema,
} from './sections/machines';
import { apiSchema, dnsSchema, networkSchema } from './sections/network';
import { clusterNameSchema, kubernetesVersion, mapOf, region, tags } from './sections/values';
import { LIMITS } from './values/limits';

export const API_VERSION = 'slipway/v1';

const specSchema = z.strictObject({
  region: region.optional().describe("Default: the stack's. A spec for another region is refused."),
  kubernetesVersion: kubernetesVersion.optional().describe("Minor or exact. Default: the stack's."),
  tags: tags.default({}).describe('Tags of every AWS resource of the cluster.'),
  network: networkSchema.prefault({}).describe('The VPC and the addresses of pods and services.'),
  trustedCas: trustedCasSchema
    .optional()
    .describe('Local files of CA certificates, which machines, containerd, helm and the built-in add-ons trust too.'),
  registries: registriesSchema.optional().describe('Credentials for private registries and chart repositories.'),
  api: apiSchema.prefault({}).describe('The Kubernetes API server and its load balancer.'),
  dns: dnsSchema.prefault({}).describe("The API's DNS name."),
  controlPlane: controlPlaneSchema.prefault({}).describe('The machines that run etcd and the API server.'),
  workers: z
    .array(workerGroupSchema)
    .max(LIMITS.workerGroups)
    .prefault([{}])
    .describe('Groups of worker machines. Default: one group of two.'),
  access: z
    .array(accessEntrySchema)
    .max(LIMITS.accessEntries)
    .default([])
    .describe('Who may use the cluster, besides its creator.'),
  creatorAccess: z
    .enum(['admin', 'none'])
    .default('admin')
    .describe('With `none`, whoever created the cluster has only what `access` gives them.'),
  iam: iamSchema.prefault({}).describe('AWS permissions of machines and pods.'),
  backup: backupSchema.prefault({}).describe('Snapshots of etcd.'),
  addons: z.array(addonSchema).max(LIMITS.addons).default([]).describe('Applied in this order.'),
  lifecycle: lifecycleSchema.prefault({}).describe('Deletion, failure and drift.'),
  autoRepair: autoRepairSchema.prefault({}).describe('Replacing sick machines.'),
  schedule: scheduleSchema.optional().describe('Stopping and starting by the clock.'),
  maintenance: maintenanceSchema.optional().describe('When the cluster updates itself.'),
  timeouts: timeoutsSchema.prefault({}).describe('Deadlines of operations.'),
});

export const clusterSchema = z.strictObject({
  apiVersion: z.literal(API_VERSION).default(API_VERSION).describe("The spec's format."),
  kind: z.literal('Cluster').default('Cluster').describe('Always `Cluster`.'),
  metadata: z
    .strictObject({
      name: clusterNameSchema.describe('DNS-style, dots allowed, up to 200 characters.'),
      labels: mapOf(labelKey, labelValue)
        .optional()
        .describe('For `list -l` and rollouts. They reach neither AWS nor Kubernetes.'),
    })
    .describe('What the cluster is called.'),
  spec: specSchema.prefault({}).describe('What the cluster is made of.'),
});

/** With its defaults filled in, except those that the stack or AWS decides. */
export type Cluster = z.output<typeof clusterSchema>;
/** As a user may write it. */
export type ClusterInput = z.input<typeof clusterSchema>;
export type ClusterSpec = Cluster['spec'];
export type NetworkSpec = ClusterSpec['network'];
export type SubnetSpec = NetworkSpec['subnets'][number];
export type ControlPlane = ClusterSpec['controlPlane'];
export type WorkerGroup = ClusterSpec['workers'][number];
export type MachineFields = z.output<typeof machineFieldsSchema>;
export type AccessEntry = ClusterSpec['access'][number];
export type ServiceAccount = z.output<typeof serviceAccountSchema>;
export type AddonSpec = ClusterSpec['addons'][number];
export type Registry = NonNullable<ClusterSpec['registries']>[number];
