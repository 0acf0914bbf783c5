import { type Params, requestedTags } from '../../../local-cloud/endpoint/call';
import { type Check, requestTags, resourceTags } from './check';
import { iamKey, type Ledger } from './ledger';

const TAGGED_AT_CREATE = {
  CreateRole: 'TagRole',
  CreateInstanceProfile: 'TagInstanceProfile',
  CreateOpenIDConnectProvider: 'TagOpenIDConnectProvider',
};

export function passRole(roleName: string, ledger: Ledger): Check {
  const resource = ledger.iamArn(`role/${roleName}`);
  return { action: 'iam:PassRole', resource, context: { 'iam:PassedToService': 'ec2.amazonaws.com' } };
}

/** In a new account, a service makes its own role with the rights of its first caller. */
export function serviceLinkedRole(service: string, ledger: Ledger): Check {
  const name = `${service}.amazonaws.com`;
  const resource = ledger.iamArn('role/AWSServiceRole', `/aws-service-role/${name}/`);
  return { action: 'iam:CreateServiceLinkedRole', resource, context: { 'iam:AWSServiceName': name } };
}

export function iamChecks(action: string, params: Params, ledger: Ledger): Check[] {
  if (/^List(Roles|InstanceProfiles|OpenIDConnectProviders)$/.test(action)) {
    return [{ action: `iam:${action}`, resource: '*' }];
  }
  if (/^GetPolicy(Version)?$/.test(action)) return [{ action: `iam:${action}`, resource: params.PolicyArn }];
  const key = iamKey(params);
  if (!key) throw new Error('its resource is not known');

  const tagging = TAGGED_AT_CREATE[action];
  const tags = requestedTags(params);
  const boundary = params.PermissionsBoundary ?? (tagging ? undefined : ledger.roles.get(params.RoleName)?.boundary);
  const resource = ledger.iamArn(key, tagging && (params.Path ?? '/'));
  const context = {
    ...resourceTags(tagging ? {} : ledger.tagsOf(key)),
    ...requestTags(tags),
    ...(boundary && { 'iam:PermissionsBoundary': boundary }),
    ...(params.PolicyArn && { 'iam:PolicyARN': params.PolicyArn }),
  };
  return [
    { action: `iam:${action}`, resource, context },
    ...(tagging && Object.keys(tags).length > 0 ? [{ action: `iam:${tagging}`, resource, context }] : []),
    ...(action === 'AddRoleToInstanceProfile' ? [passRole(params.RoleName, ledger)] : []),
  ];
}
