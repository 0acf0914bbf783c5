import { Stack } from 'aws-cdk-lib';
import { ArnPrincipal, type IRole, PolicyDocument, Role } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { cleanupRolePermissions } from '../resources/kubernetes/cleanup-policies';
import { acknowledge } from './nag';
import { statementsOf } from './statements';

/** The role under which a delete removes what Kubernetes made. Only `user` may assume it. */
export function createCleanupRole(scope: Construct, user: IRole): Role {
  const { partition, region, account } = Stack.of(scope);
  const statements = statementsOf(cleanupRolePermissions({ partition, region, accountId: account }));
  const role = new Role(scope, 'CleanupRole', {
    description: "Removes what Kubernetes made, in sessions that are held to one cluster's tags",
    assumedBy: new ArnPrincipal(user.roleArn),
    // Inline, so that the role has its rights by the time that a function learns its ARN.
    inlinePolicies: { Cleanup: new PolicyDocument({ statements }) },
  });
  acknowledge(role, { IAM5: "Clusters' ids are not known at deploy time. Each session's policy names one." });
  return role;
}
