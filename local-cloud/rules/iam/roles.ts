// Source: IAM guide, reference_iam-quotas (names are unique whatever their case; white space is not counted).
import { paginateListRoles } from '@aws-sdk/client-iam';
import { unless } from '../../../lib/aws/errors';
import { AwsError } from '../../endpoint/reply';
import { guard, type RuleSet } from '../../endpoint/rule';

const MAX_INLINE = 10_240;
const MAX_MANAGED = 6_144;
const MAX_TRUST = 2_048;

function sizeOf(document = ''): number {
  return document.replace(/\s/g, '').length;
}

function limit(what: string, size: number, most: number): void {
  if (size > most) throw new AwsError('LimitExceeded', `Cannot exceed quota for ${what}: ${most}`, 409);
}

export const roles: RuleSet = ({ moto: { iam } }) => [
  guard('iam', ['CreateRole'], async ({ params: { RoleName = '', AssumeRolePolicyDocument } }) => {
    limit('ACLSizePerRole', sizeOf(AssumeRolePolicyDocument), MAX_TRUST);
    for await (const { Roles = [] } of paginateListRoles({ client: iam }, {})) {
      if (Roles.some((role) => role.RoleName?.toLowerCase() === RoleName.toLowerCase())) {
        throw new AwsError('EntityAlreadyExists', `Role with name ${RoleName} already exists.`, 409);
      }
    }
  }),
  guard('iam', ['UpdateAssumeRolePolicy'], ({ params }) =>
    limit('ACLSizePerRole', sizeOf(params.PolicyDocument), MAX_TRUST),
  ),
  guard('iam', ['CreatePolicy', 'CreatePolicyVersion'], ({ params }) =>
    limit('PolicySize', sizeOf(params.PolicyDocument), MAX_MANAGED),
  ),
  guard('iam', ['PutRolePolicy'], async ({ params: { RoleName, PolicyName, PolicyDocument } }) => {
    const names = (await unless(iam.listRolePolicies({ RoleName }), 'NoSuchEntity'))?.PolicyNames ?? [];
    let size = sizeOf(PolicyDocument);
    for (const other of names.filter((name) => name !== PolicyName)) {
      size += sizeOf(
        decodeURIComponent((await iam.getRolePolicy({ RoleName, PolicyName: other })).PolicyDocument ?? ''),
      );
    }
    limit('the inline policies of a role', size, MAX_INLINE);
  }),
];
