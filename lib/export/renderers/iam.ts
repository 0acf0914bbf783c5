import type { PolicyDocument } from '../../resources/identity/documents';
import { INLINE_POLICY, type RoleProps, type SeenRole, STATEMENTS_POLICY } from '../../resources/identity/iam-role';
import { instanceProfile } from '../../resources/identity/instance-profile';
import { oidcProvider } from '../../resources/identity/oidc-provider';
import { machineRole } from '../../resources/identity/role';
import { serviceAccountRole } from '../../resources/identity/service-account-role';
import { call, type Expression, type Value } from './hcl';
import { type Part, type Renderer, type Rendering, renderer } from './renderer';

function json(document: PolicyDocument): Expression {
  return call('jsonencode', document as unknown as Value);
}

const role: Rendering<RoleProps, SeenRole> = {
  type: 'aws_iam_role',
  attributes: { id: 'name' },
  render({ name, path, trust, boundaryArn, policy, statements, policyArns, tags }, { own, seen }) {
    const parts = policyArns.map(
      (arn): Part => ({
        type: 'aws_iam_role_policy_attachment',
        name: arn.split('/').at(-1),
        body: { role: own('name'), policy_arn: arn },
        importId: seen?.policyArns.includes(arn) && `${name}/${arn}`,
      }),
    );
    if (statements) {
      parts.unshift({
        type: 'aws_iam_role_policy',
        name: 'statements',
        body: { role: own('name'), name: STATEMENTS_POLICY, policy: json(statements) },
        importId: seen?.statements && `${name}:${STATEMENTS_POLICY}`,
      });
    }
    if (policy) {
      parts.unshift({
        type: 'aws_iam_role_policy',
        body: { role: own('name'), name: INLINE_POLICY, policy: json(policy) },
        importId: seen?.policy && `${name}:${INLINE_POLICY}`,
      });
    }
    return { body: { name, path, permissions_boundary: boundaryArn, assume_role_policy: json(trust), tags }, parts };
  },
};

export const iamRenderers: Renderer[] = [
  renderer(machineRole, role),

  renderer(instanceProfile, {
    type: 'aws_iam_instance_profile',
    attributes: { id: 'name' },
    render: ({ name, path, role, tags }, { value }) => ({ body: { name, path, role: value(role), tags } }),
  }),

  renderer(oidcProvider, {
    type: 'aws_iam_openid_connect_provider',
    render: ({ url, audience, tags }) => ({ body: { url, client_id_list: [audience], tags } }),
  }),

  renderer(serviceAccountRole, { ...role, name: (_props, account) => `pod-${account}` }),
];
