import * as z from 'zod';
import { DEFAULT_ETCD_QUOTA_MIB, LIMITS } from '../values/limits';
import {
  awsId,
  fileText,
  flagName,
  instanceType,
  kmsKey,
  kubernetesVersion,
  line,
  mapOf,
  matching,
  policyArn,
  setOf,
  tags,
  zone,
} from './values';

const NAME = '[A-Za-z0-9](?:[\\w.-]{0,61}[A-Za-z0-9])?';
/** Up to 253 characters, in which each dot stands between letters or digits. */
const LABEL_PREFIX = '[a-z0-9](?:(?:[a-z0-9-]|(?<=[a-z0-9])\\.(?=[a-z0-9])){0,251}[a-z0-9])?';
const LABEL_KEY = `(?:${LABEL_PREFIX}/)?${NAME}`;
const EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'] as const;

export const labelKey = matching(new RegExp(`^${LABEL_KEY}$`), 'a Kubernetes label key such as example.com/team');
export const labelValue = matching(
  new RegExp(`^(?:${NAME})?$`),
  'a Kubernetes label value: up to 63 letters, digits and inner "-", "_" or "."',
);

const taint = z
  .union([
    matching(
      new RegExp(`^${LABEL_KEY}(?:=(?:${NAME})?)?:(?:${EFFECTS.join('|')})$`),
      `a taint such as dedicated=gpu:NoSchedule (the effects are ${EFFECTS.join(', ')})`,
    ),
    z.strictObject({
      key: labelKey.describe("The taint's key."),
      value: labelValue.optional().describe("The taint's value."),
      effect: z.enum(EFFECTS).describe('What happens to pods that do not tolerate it.'),
    }),
  ])
  .transform((given) =>
    typeof given === 'string' ? given : `${given.key}${given.value ? `=${given.value}` : ''}:${given.effect}`,
  );

const absolutePath = matching(
  /^(?:\/(?!\.\.?(?:\/|$))[\w.@+-]+)+$/,
  'an absolute path of letters, digits and "._@+-", without ".."',
).max(255);

const file = z.strictObject({
  path: absolutePath.describe('Where the file is written on the machine.'),
  content: fileText.optional().describe("The file's text. Give this or `source`."),
  source: line(1024).min(1).optional().describe('A local file, relative to the spec, which the CLI uploads.'),
  mode: matching(/^[0-7]{3,4}$/, 'an octal mode such as "0644"')
    .default('0644')
    .describe('Permissions, in octal.'),
});

const gibibytes = (least: number): z.ZodInt => z.int().min(least).max(16_384);

const volume = z.strictObject({
  size: gibibytes(1).describe('In GiB.'),
  mountPath: absolutePath.describe('Where it is mounted, once formatted.'),
  type: z.enum(['gp3', 'gp2', 'io1', 'io2', 'st1', 'sc1']).default('gp3').describe('The EBS volume type.'),
  iops: z.int().min(100).max(256_000).optional().describe('For gp3, io1 and io2. The last two need it.'),
  throughput: z.int().min(125).max(2000).optional().describe('For gp3, in MiB/s.'),
});

export const subnetName = matching(/^[a-z0-9][a-z0-9.-]{0,62}$/, 'a name of lower-case letters, digits, "." and "-"');

const placement = {
  zones: setOf(zone, LIMITS.zones).min(1).optional().describe("The zones to run in. Default: all of the cluster's."),
  subnets: setOf(subnetName, LIMITS.subnets)
    .min(1)
    .optional()
    .describe(
      'Names or ids from `network.subnets`. Default: the private subnets, or the public ones if there are none.',
    ),
};

export const machineFieldsSchema = z.strictObject({
  image: matching(
    /^(?:al2023|ubuntu-24\.04|ubuntu-26\.04|ami-[0-9a-z]{1,32})$/,
    'al2023, ubuntu-24.04, ubuntu-26.04 or an id such as ami-0abc1234',
  )
    .default('al2023')
    .describe('`al2023`, `ubuntu-24.04`, `ubuntu-26.04` or an image id.'),
  volumeSize: gibibytes(8).default(40).describe('The root volume, in GiB. It is always encrypted.'),
  volumeType: z.enum(['gp3', 'gp2', 'io1', 'io2']).default('gp3').describe("The root volume's EBS type."),
  volumeIops: z
    .int()
    .min(100)
    .max(256_000)
    .optional()
    .describe('Its IOPS, for gp3, io1 and io2. The last two need it.'),
  volumeThroughput: z.int().min(125).max(2000).optional().describe('Its throughput in MiB/s, for gp3.'),
  volumeKmsKeyId: kmsKey.optional().describe("The key of the root and extra volumes. Default: the account's EBS key."),
  volumes: z.array(volume).max(10).default([]).describe('Extra encrypted volumes, which end with their machine.'),
  instanceProfile: matching(
    /^(?:arn:aws[a-z-]*:iam::\d{12}:instance-profile\/[\w+=,.@/-]{1,600}|[\w+=,.@-]{1,128})$/,
    "an instance profile's name or ARN",
  )
    .optional()
    .describe('The name or ARN of an existing instance profile, used instead of a new role.'),
  policyArns: setOf(policyArn, 10).default([]).describe("Managed policies to attach to the machines' role."),
  // A network interface takes five groups by default, and one is Slipway's.
  securityGroups: setOf(awsId('sg'), 4).default([]).describe("Existing security groups, besides Slipway's own."),
  tags: tags
    .default({})
    .describe("Tags of the Auto Scaling group, its machines and their volumes, over the cluster's."),
  labels: mapOf(labelKey, labelValue).default({}).describe('Labels of the nodes.'),
  taints: z
    .array(taint)
    .max(LIMITS.entries)
    .default([])
    .describe('Taints of the nodes, as `key=value:Effect` or `{key, value, effect}`.'),
  files: z.array(file).max(LIMITS.entries).default([]).describe('Files to write before the kubelet starts.'),
  userData: z
    .union([fileText, z.array(fileText).max(LIMITS.entries)])
    .transform((given) => (typeof given === 'string' ? [given] : given))
    .default([])
    .describe('A script, or a list of scripts, to run as root before the machine joins.'),
  kubelet: z
    .strictObject({
      extraArgs: mapOf(flagName, line(2048)).default({}).describe('Kubelet flags, without their dashes.'),
    })
    .prefault({})
    .describe('Settings of the kubelet.'),
});

const componentSchema = z.strictObject({
  extraArgs: mapOf(flagName, line(2048)).default({}).describe('Its flags, without their dashes.'),
});

export const controlPlaneSchema = z.strictObject({
  count: z.literal([1, 3, 5]).default(1).describe('Members. Each runs etcd and an API server.'),
  instanceType: instanceType.default('t3.medium').describe('It needs 2 vCPUs and 2 GiB of memory, or more.'),
  etcdVolume: z
    .strictObject({
      size: gibibytes(1).default(20).describe('In GiB.'),
      kmsKeyId: kmsKey.nullable().default(null).describe("Its key. Default: the account's EBS key."),
    })
    .prefault({})
    .describe("Each member's encrypted etcd volume, which outlives its machine."),
  etcd: z
    .strictObject({
      quotaMiB: z
        .int()
        .min(16)
        .max(8192)
        .default(DEFAULT_ETCD_QUOTA_MIB)
        .describe('How large the database may grow, in MiB. Past that, the cluster takes no new data.'),
    })
    .prefault({})
    .describe('Settings of etcd.'),
  controllerManager: componentSchema.prefault({}).describe('Settings of the controller manager.'),
  scheduler: componentSchema.prefault({}).describe('Settings of the scheduler.'),
  ...placement,
  ...machineFieldsSchema.shape,
});

export const targetGroupArn = matching(
  /^arn:aws[a-z-]*:elasticloadbalancing:[a-z0-9-]+:\d{12}:targetgroup\/[A-Za-z0-9-]{1,32}\/[0-9a-f]{1,32}$/,
  "a target group's ARN, such as arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/web/73e2d6bc24d8a067",
);

const DEFAULT_WORKERS = 2;
const machineCount = z.int().min(0).max(LIMITS.machinesInGroup);

export const workerGroupSchema = z
  .strictObject({
    name: matching(
      /^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/,
      'a name of up to 63 lower-case letters, digits and inner hyphens',
    )
      .default('default')
      .describe('Unique in the cluster.'),
    instanceTypes: setOf(instanceType, 20)
      .min(1)
      .default(['t3.medium'])
      .describe('In order of preference. The architecture follows from them.'),
    min: machineCount.optional().describe('The fewest machines. Default: 2, or `max` if that is less.'),
    max: machineCount.optional().describe('The most machines. Default: 2, or `min` if that is more.'),
    spot: z.boolean().default(false).describe('Use Spot Instances.'),
    onDemand: z
      .strictObject({
        base: machineCount.default(0).describe('The first machines, which are all On-Demand.'),
        percent: z.int().min(0).max(100).default(0).describe('The On-Demand share of the machines above `base`.'),
      })
      .optional()
      .describe('With `spot`, the part of the group that is On-Demand all the same.'),
    targetGroupArns: setOf(targetGroupArn, LIMITS.targetGroups)
      .default([])
      .describe("Existing target groups of type `instance`, in the cluster's VPC, which get the group's machines."),
    kubernetesVersion: kubernetesVersion
      .optional()
      .describe("Holds the group back, by up to three minor versions. Default: the cluster's."),
    ...placement,
    rollingUpdate: z
      .strictObject({
        maxSurge: machineCount.default(1).describe('Machines that may be added above the wanted number.'),
        maxUnavailable: machineCount
          .optional()
          .describe('Machines that may be missing from the wanted number. Default: 0, or 1 if `maxSurge` is 0.'),
      })
      .prefault({})
      .describe('How fast machines are replaced.'),
    ...machineFieldsSchema.shape,
  })
  .transform(({ name, instanceTypes, min, max, ...rest }) => ({
    name,
    instanceTypes,
    min: min ?? Math.min(DEFAULT_WORKERS, max ?? DEFAULT_WORKERS),
    max: max ?? Math.max(DEFAULT_WORKERS, min ?? DEFAULT_WORKERS),
    ...rest,
    rollingUpdate: {
      ...rest.rollingUpdate,
      maxUnavailable: rest.rollingUpdate.maxUnavailable ?? (rest.rollingUpdate.maxSurge === 0 ? 1 : 0),
    },
  }));
