import * as z from 'zod';
import { isDuration, seconds } from '../values/durations';
import { LIMITS } from '../values/limits';
import { proxySchema } from './company';
import { subnetName } from './machines';
import {
  awsId,
  cidr,
  cidrProblem,
  dnsName,
  flagName,
  HTTPS_URL,
  line,
  mapOf,
  matching,
  refuse,
  setOf,
  zone,
} from './values';

export const DEFAULT_VPC_CIDR = '10.0.0.0/16';
export const DEFAULT_POD_CIDR = '100.96.0.0/11';
export const DEFAULT_SERVICE_CIDR = '100.64.0.0/13';

const subnet = z.strictObject({
  name: subnetName.optional().describe('What groups call it. Default: `<type>-<zone>`.'),
  zone: zone.describe('Its availability zone.'),
  type: z.enum(['private', 'public']).default('private').describe('A public subnet routes to an internet gateway.'),
  cidr: cidr(16, 28).optional().describe("Default: a free range of the VPC's, or the existing subnet's."),
  id: awsId('subnet')
    .optional()
    .describe('An existing subnet, which Slipway never deletes. Without an id it is created.'),
  egress: awsId('nat|tgw').optional().describe('An existing NAT or transit gateway for this private subnet.'),
});

export const networkSchema = z
  .strictObject({
    cidr: cidr(16, 28).optional().describe(`The VPC's range. Default: ${DEFAULT_VPC_CIDR}, or the existing VPC's.`),
    zones: setOf(zone, LIMITS.zones)
      .min(1)
      .optional()
      .describe('Default: those that subnets and groups name, or one for each control-plane member, up to three.'),
    egress: z
      .enum(['nat', 'single-nat', 'public', 'external'])
      .default('nat')
      .describe(
        'How machines reach the internet: a NAT gateway in each zone, one for all, public addresses, or your own routes.',
      ),
    vpcId: awsId('vpc').optional().describe('An existing VPC, which Slipway never deletes.'),
    subnets: z.array(subnet).max(LIMITS.subnets).default([]).describe('Default: planned from the range and the zones.'),
    subnetIds: setOf(awsId('subnet'), LIMITS.subnets)
      .min(1)
      .optional()
      .describe(
        'Existing subnets by id alone. Their VPC, zones and types are read from AWS, into `vpcId` and `subnets`.',
      ),
    additionalCidrs: setOf(cidr(16, 28), 4).default([]).describe('More ranges of the VPC.'),
    mirror: matching(
      /^https?:\/\/[A-Za-z0-9.-]+(?::\d{1,5})?(?:\/[\w.~/-]*)?$/,
      'a URL such as https://mirror.example.com, with no credentials or query',
    )
      .max(512)
      .optional()
      .describe("A mirror for the machines' downloads, laid out as `<mirror>/<host>/<path>`."),
    proxy: proxySchema.optional().describe('An HTTP proxy, for machines and the built-in add-ons.'),
    podCidr: cidr(8, 24).default(DEFAULT_POD_CIDR).describe('Addresses of pods. Each node takes a /24.'),
    serviceCidr: cidr(12, 27).default(DEFAULT_SERVICE_CIDR).describe('Addresses of services.'),
    cni: z
      .enum(['cilium', 'calico', 'none'])
      .default('cilium')
      .describe('The network plugin. With `none`, install your own.'),
  })
  // An existing VPC has its own range, which only AWS knows.
  .overwrite((network) => (network.vpcId || network.subnetIds ? network : { cidr: DEFAULT_VPC_CIDR, ...network }));

const allowedSource = z.string().superRefine((text, context) => {
  const problem = /^pl-[0-9a-z]{1,32}$/.test(text) ? undefined : cidrProblem(text, 0, 32);
  if (problem) refuse(context, problem);
});

/** All that CloudWatch Logs takes. */
const RETENTION_DAYS = [
  1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653,
];

const retention = z.string().superRefine((text, context) => {
  if (isDuration(text) && RETENTION_DAYS.includes(seconds(text) / 86_400)) return;
  refuse(context, `must be a time that CloudWatch Logs offers: ${RETENTION_DAYS.map((days) => `${days}d`).join(', ')}`);
});

export const apiSchema = z.strictObject({
  loadBalancer: z.enum(['public', 'internal', 'both']).default('public').describe('Where the API can be reached from.'),
  allowedCidrs: setOf(allowedSource, LIMITS.allowedCidrs)
    .default(['0.0.0.0/0'])
    .describe('IPv4 ranges and prefix lists (`pl-…`) that may reach the API.'),
  securityGroups: setOf(awsId('sg'), 4).default([]).describe('Existing security groups to add to the load balancer.'),
  oidc: z
    .strictObject({
      issuerUrl: matching(HTTPS_URL, 'an https:// URL without credentials').max(512).describe("The provider's issuer."),
      clientId: line(256).min(1).describe('The audience of its tokens.'),
      usernameClaim: line(256).min(1).optional().describe("The claim with the user's name. Default: `sub`."),
      groupsClaim: line(256).min(1).optional().describe("The claim with the user's groups."),
    })
    .optional()
    .describe('An OpenID Connect provider whose tokens the API server accepts.'),
  extraArgs: mapOf(flagName, line(2048)).default({}).describe('API server flags, without their dashes.'),
  auditPolicy: line(1024)
    .min(1)
    .optional()
    .describe('A local audit policy file, relative to the spec, which the CLI uploads.'),
  auditLogs: z
    .strictObject({
      cloudWatch: z.boolean().default(true).describe('Ship it to CloudWatch Logs. Otherwise it goes with its machine.'),
      keep: retention.default('90d').describe('How long CloudWatch keeps an event.'),
    })
    .optional()
    .describe("Keep an audit log, by `auditPolicy` or else by Slipway's own policy."),
});

export const dnsSchema = z.strictObject({
  provider: z
    .enum(['none', 'route53', 'external'])
    .default('none')
    .describe("`none` uses the load balancer's name. With `external`, Slipway says which record to make."),
  zone: matching(/^(?:[A-Z0-9]{2,32}|[a-z0-9][a-z0-9.-]{0,253})$/, "a hosted zone's name or id")
    .overwrite((text) => text.replace(/\.+$/, ''))
    .optional()
    .describe("A hosted zone's name or id. Default: the longest zone that the name ends in."),
  private: z.boolean().default(false).describe('Use a private hosted zone.'),
  name: dnsName
    .max(253)
    .optional()
    .describe(
      "The API's name. Default: `api.<cluster>.<zone>`, or `api.<cluster>` if the cluster's name ends in the zone.",
    ),
});
