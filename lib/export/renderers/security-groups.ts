import type { SecurityGroupRule } from '@aws-sdk/client-ec2';
import type { InboundRule } from '../../resources/network/firewall';
import { ruleName } from '../../resources/network/ip-permissions';
import { EVERYWHERE } from '../../resources/network/route';
import { securityGroup } from '../../resources/network/security-group';
import { RULE_MARK, securityRules } from '../../resources/network/security-rules';
import { isRef } from '../../resources/shared/refs';
import { type Body, Expression, valueText } from './hcl';
import { restOfKey } from './names';
import { type Renderer, renderer, type Scope } from './renderer';

function nameInAws(rule: SecurityGroupRule): string {
  const source = rule.CidrIpv4 ?? rule.CidrIpv6 ?? rule.PrefixListId ?? rule.ReferencedGroupInfo?.GroupId ?? '';
  return ruleName({ protocol: rule.IpProtocol ?? '-1', fromPort: rule.FromPort, toPort: rule.ToPort, source });
}

function idOfRule(
  scope: Scope<unknown>,
  groupId: string | undefined,
  egress: boolean,
  name: string,
): string | undefined {
  return scope.securityRules.find(
    (rule) => rule.GroupId === groupId && Boolean(rule.IsEgress) === egress && nameInAws(rule) === name,
  )?.SecurityGroupRuleId;
}

function sourceArgument({ source }: InboundRule, { value }: Scope<unknown>): Body {
  switch (source.type) {
    case 'group':
      return { referenced_security_group_id: value(source.value) };
    case 'address':
      return { cidr_ipv4: new Expression(`"\${${valueText(value(source.value))}}/32"`) };
    case 'prefix-list':
      return { prefix_list_id: source.value };
    case 'cidr':
      return { [source.value.includes(':') ? 'cidr_ipv6' : 'cidr_ipv4']: source.value };
  }
}

export const securityGroupRenderers: Renderer[] = [
  renderer(securityGroup, {
    type: 'aws_security_group',
    render: ({ name, description, vpcId, tags }, scope) => ({
      body: { name, description, vpc_id: scope.value(vpcId), tags },
      // The provider keeps this one in its state only, so an import leaves it empty.
      ignoreChanges: scope.seen && ['revoke_rules_on_delete'],
      parts: [
        {
          // EC2 gives every new group this rule, and the provider takes it away.
          type: 'aws_vpc_security_group_egress_rule',
          body: { security_group_id: scope.own('id'), ip_protocol: '-1', cidr_ipv4: EVERYWHERE },
          importId: idOfRule(scope, scope.seen?.id, true, ruleName({ protocol: '-1', source: EVERYWHERE })),
        },
      ],
    }),
  }),

  renderer(securityRules, {
    render: ({ groupId, rules }, scope) => ({
      body: {},
      parts: rules.map((rule) => {
        const { type, value: source } = rule.source;
        const inAws = `${scope.known(source)}${type === 'address' ? '/32' : ''}`;
        const importId = idOfRule(scope, scope.seen?.id, false, ruleName({ ...rule, source: inAws }));
        return {
          type: 'aws_vpc_security_group_ingress_rule',
          name: ruleName({ ...rule, source: isRef(source) ? restOfKey(source.ref) : source }),
          body: {
            security_group_id: scope.value(groupId),
            description: RULE_MARK + rule.description,
            ip_protocol: rule.protocol,
            from_port: rule.fromPort,
            to_port: rule.toPort,
            ...sourceArgument(rule, scope),
          },
          importId,
          // EC2 needs -1 for every ICMP type, and the provider imports that as no value.
          ignoreChanges: importId && rule.fromPort === -1 ? ['from_port', 'to_port'] : undefined,
        };
      }),
    }),
  }),
];
