import {
  CreateTargetGroupCommand,
  DeleteTargetGroupCommand,
  DescribeTargetGroupAttributesCommand,
  DescribeTargetGroupsCommand,
  type DescribeTargetGroupsInput,
  ModifyTargetGroupAttributesCommand,
  ModifyTargetGroupCommand,
  type TargetGroup,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { elbv2 } from '../../aws/elbv2';
import { emptyAnswer, isError } from '../../aws/errors';
import { messageOf } from '../../failure';
import { vpcRef } from '../network/refs';
import { createOnce, ifFound, SETTLE_SECONDS, secondsSince } from '../shared/create-once';
import { changes } from '../shared/differences';
import { API_PORT, type Scheme, schemesOf } from '../shared/endpoints';
import { together } from '../shared/pages';
import { anywhere, createsTagged, onOwned } from '../shared/permissions';
import { keysOf, requiredValue } from '../shared/refs';
import { removeUnlessBlocked } from '../shared/removal';
import {
  type Context,
  type Desired,
  done,
  pending,
  type ReadContext,
  type Ref,
  type Resource,
} from '../shared/resource';
import { tagDifferences } from '../shared/tag-sync';
import { ownerTags, tagList } from '../shared/tags';
import {
  type Attributes,
  type ElbSeen,
  elbActions,
  elbName,
  elbTagging,
  SCHEMES,
  syncElbTags,
  theOne,
  withDetails,
  wrongAttributes,
} from './elb';

const HEALTH_CHECK = {
  HealthCheckProtocol: 'HTTPS',
  HealthCheckPath: '/readyz',
  // The shortest that AWS allows, so a new member serves within 10 s. The default time-out is longer, and refused with it.
  HealthCheckIntervalSeconds: 5,
  HealthCheckTimeoutSeconds: 4,
  HealthyThresholdCount: 2,
  UnhealthyThresholdCount: 2,
} as const;

/** What earlier releases made. It is no drift, so that a redeploy degrades no cluster. The next apply replaces it. */
const OLDER_HEALTH_CHECKS = [
  { ...HEALTH_CHECK, UnhealthyThresholdCount: 3 },
  {
    HealthCheckProtocol: 'HTTPS',
    HealthCheckPath: '/readyz',
    HealthCheckIntervalSeconds: 10,
    HealthyThresholdCount: 2,
    UnhealthyThresholdCount: 2,
  },
];

const DRAINING = 'deregistration_delay.timeout_seconds';
/** Of release 0.1.0, and no drift either. Every roll sets the attributes before it takes a member out. */
const OLDER_DRAINING = '30';

const ATTRIBUTES: Attributes = {
  // With its own address preserved, a member that is routed to itself never gets an answer.
  'preserve_client_ip.enabled': 'false',
  // New connections come for about two minutes after a deregistration (aws/containers-roadmap#470), whatever this says.
  // A roll waits for as long as its member is draining, so this has to outlast them.
  [DRAINING]: '130',
  // Watches stay open for long. Closing them sends their clients to another member.
  'deregistration_delay.connection_termination.enabled': 'true',
};

/** TCP, with IP targets. */
export interface TargetGroupProps {
  name: string;
  scheme: Scheme;
  vpcId: Ref | string;
  port: number;
  healthCheck: typeof HEALTH_CHECK;
  attributes: Attributes;
  tags: Record<string, string>;
}

type Seen = ElbSeen<TargetGroup> & { attributes: Attributes };

async function describe(query: DescribeTargetGroupsInput): Promise<TargetGroup | undefined> {
  const reply = await ifFound(elbv2().send(new DescribeTargetGroupsCommand(query)));
  return reply && theOne(reply.TargetGroups, 'DescribeTargetGroups');
}

/** By its name, or failing that by its stored ARN. */
async function findTargetGroup({ cluster, state }: ReadContext, scheme: Scheme): Promise<TargetGroup | undefined> {
  const stored = state[`target-group/${scheme}`]?.id;
  return (
    (await describe({ Names: [elbName(cluster, scheme)] })) ??
    (stored ? describe({ TargetGroupArns: [stored] }) : undefined)
  );
}

async function detail(scheme: Scheme, item: TargetGroup | undefined): Promise<Seen | undefined> {
  const id = item?.TargetGroupArn;
  if (!item || !id) return undefined;
  const attributes = elbv2().send(new DescribeTargetGroupAttributesCommand({ TargetGroupArn: id }));
  return withDetails(
    { key: `target-group/${scheme}`, id, label: `target group ${item.TargetGroupName}`, item },
    attributes,
  );
}

async function create(context: Context, { key, props }: Desired<TargetGroupProps>): Promise<Seen> {
  const command = new CreateTargetGroupCommand({
    Name: props.name,
    Protocol: 'TCP',
    Port: props.port,
    TargetType: 'ip',
    VpcId: requiredValue(context, props.vpcId),
    ...props.healthCheck,
    Tags: tagList(props.tags),
  });
  const item = (await elbv2().send(command)).TargetGroups?.[0];
  if (!item?.TargetGroupArn) throw emptyAnswer('CreateTargetGroup');
  return { key, id: item.TargetGroupArn, label: `target group ${props.name}`, item, tags: props.tags, attributes: {} };
}

function wrongHealthCheck(healthCheck: object, item: TargetGroup): string[] {
  return Object.entries(healthCheck)
    .filter(([field, value]) => item[field as keyof TargetGroup] !== value)
    .map(([field, value]) => `${field} is not ${value}`);
}

export const targetGroup: Resource<TargetGroupProps, Seen> = {
  kind: 'target-group',

  desired: (cluster) =>
    schemesOf(cluster.spec).map((scheme) => {
      const key = `target-group/${scheme}`;
      const vpcId = vpcRef(cluster);
      const settings = { port: API_PORT, healthCheck: HEALTH_CHECK, attributes: ATTRIBUTES };
      return {
        key,
        label: `${scheme} target group`,
        props: { name: elbName(cluster, scheme), scheme, vpcId, ...settings, tags: ownerTags(cluster, key) },
        needs: keysOf(vpcId),
      };
    }),

  async observe(context) {
    const found = SCHEMES.map(async (scheme) => (await detail(scheme, await findTargetGroup(context, scheme))) ?? []);
    return (await together(found)).flat();
  },

  diff: (context, { props }, { item, tags, attributes }) => [
    ...changes(
      ...(OLDER_HEALTH_CHECKS.every((older) => wrongHealthCheck(older, item).length > 0)
        ? wrongHealthCheck(props.healthCheck, item)
        : []),
      ...wrongAttributes(props.attributes, attributes)
        .filter(({ Key }) => Key !== DRAINING || attributes[Key] !== OLDER_DRAINING)
        .map(({ Key, Value }) => `${Key} is not ${Value}`),
    ),
    ...tagDifferences(context, props.tags, tags),
  ],

  async ensure(context, desired) {
    const { props } = desired;
    const creation = {
      repeatable: true,
      byId: async (arn: string) => detail(props.scheme, await describe({ TargetGroupArns: [arn] })),
      byTag: async () => [(await detail(props.scheme, await describe({ Names: [props.name] }))) ?? []].flat(),
      create: () => create(context, desired),
    };
    try {
      return await createOnce(context, desired, creation, async (seen) => {
        const TargetGroupArn = seen.id;
        const Attributes = wrongAttributes(props.attributes, seen.attributes);
        if (Attributes.length)
          await elbv2().send(new ModifyTargetGroupAttributesCommand({ TargetGroupArn, Attributes }));
        if (wrongHealthCheck(props.healthCheck, seen.item).length) {
          await elbv2().send(new ModifyTargetGroupCommand({ TargetGroupArn, ...props.healthCheck }));
        }
        await syncElbTags(context, props.tags, seen);
        return done;
      });
    } catch (error) {
      const unseenVpc = isError(error, 'ValidationError') && /VPC/.test(messageOf(error));
      if (!unseenVpc || secondsSince(context, 'refusedSince') > SETTLE_SECONDS) throw error;
      return pending('Elastic Load Balancing to know the new VPC');
    }
  },

  remove: (context, seen) =>
    removeUnlessBlocked(
      context,
      seen,
      () => elbv2().send(new DeleteTargetGroupCommand({ TargetGroupArn: seen.id })),
      async () => (seen.item.LoadBalancerArns ?? []).map((label) => ({ label, mayClear: true })),
    ),

  removeAfter: ['load-balancer', 'listener'],

  permissions: (stack) => ({
    observe: [anywhere(...elbActions('DescribeTargetGroups', 'DescribeTargetGroupAttributes', 'DescribeTags'))],
    ensure: [
      createsTagged(stack, ...elbActions('CreateTargetGroup')),
      onOwned(stack, ...elbActions('ModifyTargetGroup', 'ModifyTargetGroupAttributes')),
      ...elbTagging(stack),
    ],
    remove: [onOwned(stack, ...elbActions('DeleteTargetGroup'))],
  }),
};
