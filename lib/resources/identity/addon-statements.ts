// What the catalogue's controllers may do, each with a role of its own. Their makers' policies reach every cluster of
// an account, so these are written from the calls in their source, and held to one cluster's tag or zone.
import { type AddonWithRole, CERT_MANAGER_ADDON, EXTERNAL_DNS_ADDON, LOAD_BALANCER_ADDON } from '../../spec/catalogue';
import { regionalArn } from '../shared/permissions';
import type { Blueprint } from '../shared/resource';
import { CLUSTER_ID_TAG, RESOURCE_TAG } from '../shared/tags';
import { actions, allow, type Statement } from './documents';

/** The load balancer controller puts the cluster's id in this tag of all that it makes. */
export const CONTROLLER_TAG = 'elbv2.k8s.aws/cluster';
/** What external-dns manages by default, and the type of its own marks. */
export const EXTERNAL_DNS_TYPES = ['A', 'AAAA', 'CNAME', 'TXT'];

const elb = (names: string): string[] => actions('elasticloadbalancing', names);
const RULES = actions('ec2', 'AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress');
const CHANGE = 'route53:ChangeResourceRecordSets';

function loadBalancerStatements({ id, stack }: Blueprint): Statement[] {
  const requested = { [`aws:RequestTag/${CONTROLLER_TAG}`]: id };
  const owned = { [`aws:ResourceTag/${CONTROLLER_TAG}`]: id };
  return [
    allow([
      ...actions(
        'ec2',
        `DescribeAccountAttributes DescribeAddresses DescribeAvailabilityZones DescribeCoipPools DescribeInstances
         DescribeInternetGateways DescribeIpamPools DescribeNetworkInterfaces DescribeRouteTables DescribeSecurityGroups
         DescribeSubnets DescribeTags DescribeVpcPeeringConnections DescribeVpcs GetCoipPoolUsage GetSecurityGroupsForVpc`,
      ),
      ...elb('Describe*'),
      ...actions('acm', 'DescribeCertificate ListCertificates'),
      ...actions('iam', 'GetServerCertificate ListServerCertificates'),
      'cognito-idp:DescribeUserPoolClient',
      'shield:GetSubscriptionState',
      // WAF asks for a right on the load balancer too, which is held to the tag.
      ...actions('wafv2', 'AssociateWebACL DisassociateWebACL GetWebACL GetWebACLForResource ListWebACLs'),
    ]),
    allow([...elb('CreateLoadBalancer CreateTargetGroup'), 'ec2:CreateSecurityGroup'], '*', {
      StringEquals: requested,
    }),
    allow(['ec2:CreateSecurityGroup'], `arn:${stack.partition}:ec2:${stack.region}:*:vpc/*`),
    allow(['ec2:CreateTags'], '*', { StringEquals: { ...requested, 'ec2:CreateAction': 'CreateSecurityGroup' } }),
    allow(elb('AddTags'), '*', { StringEquals: requested, Null: { 'elasticloadbalancing:CreateAction': 'false' } }),
    allow(
      [
        ...RULES,
        'ec2:DeleteSecurityGroup',
        ...elb(
          `AddListenerCertificates CreateListener CreateRule CreateWebACLAssociation Delete* DeregisterTargets
           GetLoadBalancerWebACL Modify* RegisterTargets RemoveListenerCertificates Set*`,
        ),
      ],
      '*',
      { StringEquals: owned },
    ),
    // Not the tags by which a delete finds these things, or knows them for Slipway's.
    allow([...actions('ec2', 'CreateTags DeleteTags'), ...elb('AddTags RemoveTags')], '*', {
      StringEquals: owned,
      Null: { 'aws:TagKeys': 'false' },
      'ForAllValues:StringNotLike': { 'aws:TagKeys': [CONTROLLER_TAG, 'slipway:*'] },
    }),
    // It lets its load balancers reach the workers. The members' group stays closed to it.
    allow(RULES, regionalArn(stack, 'ec2', 'security-group/*'), {
      StringEquals: {
        [`aws:ResourceTag/${CLUSTER_ID_TAG}`]: id,
        [`aws:ResourceTag/${RESOURCE_TAG}`]: 'security-group/worker',
      },
    }),
    allow(['iam:CreateServiceLinkedRole'], '*', {
      StringEquals: { 'iam:AWSServiceName': 'elasticloadbalancing.amazonaws.com' },
    }),
  ];
}

const zoneArn = ({ stack }: Blueprint, zoneId: string): string =>
  `arn:${stack.partition}:route53:::hostedzone/${zoneId}`;

/** Only the TXT records of ACME's DNS challenge. */
function certManagerStatements(cluster: Blueprint): Statement[] {
  const zoneId = cluster.resolved.dns?.zoneId;
  if (!zoneId) return [];
  return [
    allow(['route53:ListHostedZonesByName']),
    allow(['route53:GetChange'], `arn:${cluster.stack.partition}:route53:::change/*`),
    allow([CHANGE], zoneArn(cluster, zoneId), {
      'ForAllValues:StringEquals': { [`${CHANGE}RecordTypes`]: 'TXT' },
      'ForAllValues:StringLike': { [`${CHANGE}NormalizedRecordNames`]: '_acme-challenge.*' },
    }),
  ];
}

/** Not the API's record, and not those that delegate a zone or route mail. */
function externalDnsStatements(cluster: Blueprint): Statement[] {
  const { zoneId, name = '' } = cluster.resolved.dns ?? {};
  if (!zoneId) return [];
  return [
    allow(['route53:ListHostedZones']),
    allow(actions('route53', 'ListResourceRecordSets ListTagsForResources'), zoneArn(cluster, zoneId)),
    allow([CHANGE], zoneArn(cluster, zoneId), {
      'ForAllValues:StringEquals': { [`${CHANGE}RecordTypes`]: EXTERNAL_DNS_TYPES },
      'ForAllValues:StringNotEquals': { [`${CHANGE}NormalizedRecordNames`]: name },
    }),
  ];
}

/** An entry that gets no statement gets no role. */
export const ADDON_STATEMENTS: Record<AddonWithRole, (cluster: Blueprint) => Statement[]> = {
  [LOAD_BALANCER_ADDON]: loadBalancerStatements,
  [CERT_MANAGER_ADDON]: certManagerStatements,
  [EXTERNAL_DNS_ADDON]: externalDnsStatements,
};
