import { etcdVolume, REQUEST_TAG } from '../../resources/compute/etcd-volume';
import type { InstanceGroupProps } from '../../resources/compute/group-props';
import { instanceGroup } from '../../resources/compute/instance-group';
import { memberAddress } from '../../resources/compute/member-address';
import { networkInterface } from '../../resources/compute/network-interface';
import { DRAIN_HOOK } from '../../spec/values/terms';
import { type Body, nested } from './hcl';
import { keyArn } from './kms';
import { launchTemplateRenderer } from './launch-template';
import { type Part, type Renderer, renderer, type Scope } from './renderer';

/** The provider keeps these in its state only, so an import leaves them empty. */
const NOT_IN_AWS = [
  'force_delete',
  'force_delete_warm_pool',
  'ignore_failed_scaling_activities',
  'wait_for_capacity_timeout',
];

function launches({ template, templateVersion, mixed }: InstanceGroupProps, { value }: Scope<unknown>): Body {
  const [id, version] = [value(template), value(templateVersion)];
  if (!mixed) return { launch_template: nested({ id, version }) };
  return {
    capacity_rebalance: mixed.spot,
    mixed_instances_policy: nested({
      instances_distribution: nested({
        on_demand_allocation_strategy: 'prioritized',
        on_demand_base_capacity: mixed.onDemand.base,
        on_demand_percentage_above_base_capacity: mixed.onDemand.percent,
        spot_allocation_strategy: 'price-capacity-optimized',
      }),
      launch_template: nested({
        launch_template_specification: nested({ launch_template_id: id, version }),
        override: nested(...mixed.instanceTypes.map((type) => ({ instance_type: type }))),
      }),
    }),
  };
}

export const machineRenderers: Renderer[] = [
  renderer(networkInterface, {
    type: 'aws_network_interface',
    attributes: { address: 'private_ip' },
    render: ({ subnet, securityGroups, description, tags }, { value, seen }) => ({
      body: { subnet_id: value(subnet), security_groups: securityGroups.map(value), description, tags },
      // The provider keeps these in its state only, so an import leaves them empty.
      ignoreChanges: seen && ['private_ip_list_enabled', 'ipv6_address_list_enabled'],
    }),
  }),

  renderer(memberAddress, {
    type: 'aws_eip',
    render: ({ networkInterface, tags }, { value }) => ({
      body: { domain: 'vpc', network_interface: value(networkInterface), tags },
    }),
  }),

  renderer(etcdVolume, {
    type: 'aws_ebs_volume',
    name: (_props, member) => `etcd-${member}`,
    render: ({ zone, size, type, kmsKeyId, tags }, { cluster, seen }) => ({
      body: {
        availability_zone: zone,
        // A volume cannot shrink.
        size: Math.max(size, seen?.item.Size ?? 0),
        type,
        encrypted: true,
        // EC2 reports a key by its ARN, and under any other name the provider would replace the volume.
        kms_key_id: kmsKeyId && (seen?.item.KmsKeyId ?? keyArn(cluster, kmsKeyId)),
        // No spec gives this tag, and an import must change nothing.
        tags: seen?.tags[REQUEST_TAG] ? { ...tags, [REQUEST_TAG]: seen.tags[REQUEST_TAG] } : tags,
      },
      ignoreChanges: [...(seen ? ['final_snapshot'] : []), ...(kmsKeyId ? ['kms_key_id'] : [])],
      holdsData: true,
    }),
  }),

  launchTemplateRenderer,

  renderer(instanceGroup, {
    type: 'aws_autoscaling_group',
    render(props, scope) {
      const { name, zone, drainSeconds, suspendedProcesses, targetGroupArns } = props;
      const group = scope.seen?.group;
      const hook: Part = {
        type: 'aws_autoscaling_lifecycle_hook',
        name: 'drain',
        body: {
          autoscaling_group_name: scope.own('name'),
          name: DRAIN_HOOK,
          lifecycle_transition: 'autoscaling:EC2_INSTANCE_TERMINATING',
          default_result: 'CONTINUE',
          heartbeat_timeout: drainSeconds,
        },
        importId: group?.drainSeconds !== undefined && `${name}/${DRAIN_HOOK}`,
      };
      return {
        // No desired capacity: that is the autoscaler's to move.
        body: {
          name,
          min_size: props.min,
          max_size: props.max,
          ...(zone ? { availability_zones: [zone] } : { vpc_zone_identifier: props.subnets.map(scope.value) }),
          suspended_processes: suspendedProcesses.length ? suspendedProcesses : undefined,
          target_group_arns: targetGroupArns.length ? targetGroupArns : undefined,
          // The API's default, where the provider's is 300.
          health_check_grace_period: 0,
          // Nothing here needs a running machine.
          wait_for_capacity_timeout: '0',
          ...launches(props, scope),
          tag: nested(
            ...Object.entries(props.tags).map(([key, value]) => ({ key, value, propagate_at_launch: false })),
          ),
        },
        // Machines can outlast their group.
        importId: group && !group.deleting ? name : '',
        ignoreChanges: group && NOT_IN_AWS,
        parts: drainSeconds ? [hook] : [],
      };
    },
  }),
];
