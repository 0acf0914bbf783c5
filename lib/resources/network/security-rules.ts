// A group's inbound rules. They are apart from the group, because the groups name one another.
import {
  AuthorizeSecurityGroupIngressCommand,
  type EC2Client,
  RevokeSecurityGroupIngressCommand,
  type SecurityGroup,
} from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { unless } from '../../aws/errors';
import { whileIdsSpread } from '../shared/create-once';
import { changes } from '../shared/differences';
import { type Ec2Seen, findEc2, observeEc2 } from '../shared/ec2-kind';
import { anywhere, onEc2Types, onOwned } from '../shared/permissions';
import { keysOf, knownValue, requiredValue } from '../shared/refs';
import { removeUnlessBlocked } from '../shared/removal';
import { done, pending, type ReadContext, type Ref, type Resource } from '../shared/resource';
import { type InboundRule, inboundRules, olderMemberRules } from './firewall';
import { type FlatRule, flatten, ruleName, toPermission } from './ip-permissions';
import { securityGroups } from './kinds';
import { SECURITY_GROUP_ROLES, securityGroupRef } from './refs';

export interface SecurityRulesProps {
  groupId: Ref;
  rules: InboundRule[];
  /** Any other rule is removed. Elsewhere only ours are, since the cloud controller adds rules for Services. */
  exclusive: boolean;
}

/** Starts the description of each rule of ours. */
export const RULE_MARK = 'slipway: ';

function compare(
  context: ReadContext,
  props: SecurityRulesProps,
  group: SecurityGroup,
): Record<'missing' | 'extra', FlatRule[]> {
  const wanted = new Map(
    props.rules.map(({ source, description, ...traffic }) => {
      const value = knownValue(context, source.value);
      const text = source.type === 'address' && value ? `${value}/32` : (value ?? `a new ${source.type}`);
      const rule: FlatRule = { ...traffic, source: text, description: RULE_MARK + description };
      return [ruleName(rule), rule];
    }),
  );
  const actual = flatten(group.IpPermissions);
  const present = new Set(actual.map(ruleName));
  return {
    missing: [...wanted.values()].filter((rule) => !present.has(ruleName(rule))),
    extra: actual.filter(
      (rule) => !wanted.has(ruleName(rule)) && (props.exclusive || rule.description?.startsWith(RULE_MARK)),
    ),
  };
}

/** That is no drift, so that a redeploy degrades no cluster. The next apply replaces them. */
function hasOlderRules(context: ReadContext, props: SecurityRulesProps, group: SecurityGroup): boolean {
  if (props.groupId.ref !== securityGroupRef('control-plane').ref) return false;
  const { missing, extra } = compare(context, { ...props, rules: olderMemberRules(context.cluster) }, group);
  return missing.length === 0 && extra.length === 0;
}

export function revokeRules(GroupId: string, rules: FlatRule[], client: EC2Client = ec2()): Promise<unknown> {
  return client.send(new RevokeSecurityGroupIngressCommand({ GroupId, IpPermissions: rules.map(toPermission) }));
}

export const securityRules: Resource<SecurityRulesProps, Ec2Seen<SecurityGroup>> = {
  kind: 'security-rules',

  desired: (cluster) =>
    SECURITY_GROUP_ROLES.map((role) => {
      const groupId = securityGroupRef(role);
      const rules = inboundRules(cluster, role);
      return {
        key: `security-rules/${role}`,
        label: `rules of the ${role} security group`,
        props: { groupId, rules, exclusive: role === 'load-balancer' },
        needs: keysOf(groupId, ...rules.map(({ source }) => source.value)),
      };
    }),

  observe: async (context) =>
    (await observeEc2(context, 'security-group', securityGroups))
      .filter(({ item }) => flatten(item.IpPermissions).length > 0)
      .map((seen) => ({
        ...seen,
        key: seen.key?.replace('security-group/', 'security-rules/'),
        label: `rules of ${seen.label}`,
      })),

  diff(context, { props }, { item }) {
    if (hasOlderRules(context, props, item)) return [];
    const { missing, extra } = compare(context, props, item);
    return changes(
      ...missing.map((rule) => `${ruleName(rule)} is missing`),
      ...extra.map((rule) => `${ruleName(rule)} is not in the spec`),
    );
  },

  ensure: (context, { key, label, props }) =>
    whileIdsSpread(context, label, async () => {
      const GroupId = requiredValue(context, props.groupId);
      const group = await findEc2(securityGroups, GroupId);
      if (!group) return pending(`security group ${GroupId} to appear`);
      if (context.state[key]?.id !== GroupId) await context.save(key, { id: GroupId });

      // Add first, so that a changed allow-list never shuts out a caller who is on both.
      const { missing, extra } = compare(context, props, group.item);
      if (missing.length) {
        if (hasOlderRules(context, props, group.item)) {
          context.note(
            "Workers may now reach every port of the control plane but etcd's, so that its metrics can be read.",
          );
        }
        const command = new AuthorizeSecurityGroupIngressCommand({ GroupId, IpPermissions: missing.map(toPermission) });
        if (!(await unless(ec2().send(command), 'InvalidPermission.Duplicate')))
          return pending(`the ${label} to appear`);
      }
      if (extra.length) await revokeRules(GroupId, extra);
      return done;
    }),

  // Every rule goes, the cloud controller's too: a group that a rule names cannot be deleted.
  remove: (context, seen) =>
    removeUnlessBlocked(context, seen, () => revokeRules(seen.id, flatten(seen.item.IpPermissions))),

  removeAfter: ['instance-group'],

  permissions: (stack) => ({
    observe: [anywhere('ec2:DescribeSecurityGroups')],
    ensure: [
      onOwned(stack, 'ec2:AuthorizeSecurityGroupIngress', 'ec2:RevokeSecurityGroupIngress'),
      onEc2Types(stack, ['security-group-rule'], 'ec2:AuthorizeSecurityGroupIngress'),
    ],
    remove: [onOwned(stack, 'ec2:RevokeSecurityGroupIngress')],
  }),
};
