import { listener } from '../../resources/load-balancer/listener';
import { loadBalancer } from '../../resources/load-balancer/load-balancer';
import { targetGroup } from '../../resources/load-balancer/target-group';
import { targets } from '../../resources/load-balancer/targets';
import { nested } from './hcl';
import { restOfKey } from './names';
import { type Renderer, renderer, translated } from './renderer';

const BALANCER_ATTRIBUTES = { 'load_balancing.cross_zone.enabled': 'enable_cross_zone_load_balancing' };
const GROUP_ATTRIBUTES = {
  'preserve_client_ip.enabled': 'preserve_client_ip',
  'deregistration_delay.timeout_seconds': 'deregistration_delay',
  'deregistration_delay.connection_termination.enabled': 'connection_termination',
};
const HEALTH_CHECK = {
  HealthCheckProtocol: 'protocol',
  HealthCheckPath: 'path',
  HealthCheckIntervalSeconds: 'interval',
  HealthCheckTimeoutSeconds: 'timeout',
  HealthyThresholdCount: 'healthy_threshold',
  UnhealthyThresholdCount: 'unhealthy_threshold',
};

export const loadBalancerRenderers: Renderer[] = [
  renderer(loadBalancer, {
    type: 'aws_lb',
    attributes: { id: 'arn', dnsName: 'dns_name', zoneId: 'zone_id' },
    render: ({ name, scheme, subnetIds, securityGroupIds, attributes, tags }, { value }) => ({
      body: {
        name,
        load_balancer_type: 'network',
        internal: scheme === 'internal',
        subnets: subnetIds.map(value),
        security_groups: securityGroupIds.map(value),
        ...translated(attributes, BALANCER_ATTRIBUTES),
        tags,
      },
    }),
  }),

  renderer(targetGroup, {
    type: 'aws_lb_target_group',
    attributes: { id: 'arn' },
    render: ({ name, vpcId, port, healthCheck, attributes, tags }, { value, seen }) => ({
      body: {
        name,
        vpc_id: value(vpcId),
        protocol: 'TCP',
        port,
        target_type: 'ip',
        ...translated(attributes, GROUP_ATTRIBUTES),
        health_check: nested(translated(healthCheck, HEALTH_CHECK)),
        tags,
      },
      // These have defaults in the provider and no meaning for TCP, so an import leaves them empty.
      ignoreChanges: seen && ['lambda_multi_value_headers_enabled', 'slow_start'],
    }),
  }),

  renderer(listener, {
    type: 'aws_lb_listener',
    render: ({ loadBalancerArn, targetGroupArn, port, tags }, { value }) => ({
      body: {
        load_balancer_arn: value(loadBalancerArn),
        protocol: 'TCP',
        port,
        default_action: nested({ type: 'forward', target_group_arn: value(targetGroupArn) }),
        tags,
      },
    }),
  }),

  renderer(targets, {
    render: ({ targetGroupArn, addresses, port }, { value, known, seen }) => ({
      body: {},
      parts: addresses.map((address) => ({
        type: 'aws_lb_target_group_attachment',
        name: restOfKey(address.ref),
        body: { target_group_arn: value(targetGroupArn), target_id: value(address), port },
        importId:
          seen?.targets.some(({ Id, Port }) => Id === known(address) && Port === port) &&
          `${seen.id},${known(address)},${port}`,
      })),
    }),
  }),
];
