import * as z from 'zod';
import { LIMITS } from '../values/limits';
import { statementSchema } from './statements';
import { dnsLabel, dnsName, line, matching, policyArn, roleArn, setOf } from './values';

export const accessEntrySchema = z.strictObject({
  principal: matching(
    /^arn:aws[a-z-]*:iam::\d{12}:(?:root|(?:role|user)\/[\w+=,.@/-]{1,600})$/,
    'the ARN of an IAM role or user, such as arn:aws:iam::123456789012:role/dev',
  ).describe('The ARN of an IAM role or user.'),
  role: z.enum(['admin', 'edit', 'view']).optional().describe('Its rights. Give this, `groups` or both.'),
  namespaces: setOf(dnsLabel).min(1).optional().describe('Where the role holds. Default: the whole cluster.'),
  groups: setOf(line(64).min(1), 20).default([]).describe('Kubernetes groups, for your own RBAC bindings.'),
});

export const serviceAccountSchema = z.strictObject({
  namespace: dnsLabel.describe("The service account's namespace."),
  name: dnsName.max(253).describe("The service account's name."),
  policyArns: setOf(policyArn, 10).default([]).describe('Managed policies of a role that Slipway makes.'),
  statements: z
    .array(statementSchema)
    .max(LIMITS.entries)
    .optional()
    .describe('IAM statements of that role. The stack must allow a boundary for them.'),
  permissionsBoundary: policyArn
    .optional()
    .describe(
      "The boundary of a role with `statements`. Default: the cluster's if that is allowed for them, or else the first that is.",
    ),
  roleArn: roleArn.optional().describe('An existing role, instead of `policyArns` and `statements`.'),
});

export const iamSchema = z.strictObject({
  ecrPull: z.boolean().default(true).describe('Let machines pull images from ECR.'),
  permissionsBoundary: policyArn
    .nullable()
    .default(null)
    .describe("The boundary of the cluster's roles. Default: the stack's."),
  serviceAccounts: z
    .array(serviceAccountSchema)
    .max(LIMITS.serviceAccounts)
    .default([])
    .describe('Service accounts whose pods get an IAM role.'),
});
