// What a create or an update asks of a group, checked as Auto Scaling checks it.
import type { LaunchTemplateVersion } from '@aws-sdk/client-ec2';
import { httpStatus } from '../../../lib/aws/errors';
import { messageOf } from '../../../lib/failure';
import { list, type Params, structures, under } from '../../endpoint/call';
import type { RuleContext } from '../../endpoint/rule';
import { type Group, invalid, type Place } from './group';

const MIXED_TEMPLATE = 'MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification';
/** Parameters that are not kept as settings. */
const OWN_FIELDS =
  /^(Action|Version|AutoScalingGroupName|M..Size|DesiredCapacity|Tags|TargetGroupARNs|LifecycleHook\w+)(\.|$)/;

async function orInvalid<Result>(call: Promise<Result>, prefix: string): Promise<Result> {
  try {
    return await call;
  } catch (error) {
    throw httpStatus(error) === 400 ? invalid(`${prefix}${messageOf(error)}`) : error;
  }
}

function templatePath(settings: Params): string {
  return Object.keys(under(settings, MIXED_TEMPLATE)).length ? MIXED_TEMPLATE : 'LaunchTemplate';
}

/** The version of its template that a group launches now. */
export async function templateOf(context: RuleContext, settings: Params): Promise<LaunchTemplateVersion> {
  const { LaunchTemplateId, LaunchTemplateName, Version = '$Default' } = under(settings, templatePath(settings));
  if (!LaunchTemplateId && !LaunchTemplateName) {
    throw invalid('Valid requests must contain either LaunchTemplate or MixedInstancesPolicy parameter.');
  }
  const prefix = 'You must use a valid fully-formed launch template. ';
  const template = LaunchTemplateId ? { LaunchTemplateId } : { LaunchTemplateName };
  const versions = context.aws.ec2.describeLaunchTemplateVersions({ ...template, Versions: [Version] });
  const [found] = (await orInvalid(versions, prefix)).LaunchTemplateVersions ?? [];
  if (!found) throw invalid(`${prefix}The launch template version ${Version} does not exist.`);
  return found;
}

// Auto Scaling guide, "examples-launch-templates-aws-cli": with an existing interface, give its zone and no subnet.
async function placesOf(context: RuleContext, settings: Params, template: LaunchTemplateVersion): Promise<Place[]> {
  const { ec2 } = context.moto;
  const SubnetIds = settings.VPCZoneIdentifier?.split(',').flatMap((id) => id.trim() || []) ?? [];
  const zones = list(settings, 'AvailabilityZones.member');
  const interfaceId = template.LaunchTemplateData?.NetworkInterfaces?.[0]?.NetworkInterfaceId;
  if (interfaceId && SubnetIds.length) {
    throw invalid('A network interface may not specify both a network interface ID and a subnet');
  }
  if (SubnetIds.length) {
    const { Subnets = [] } = await orInvalid(ec2.describeSubnets({ SubnetIds }), '');
    return Subnets.map((subnet) => ({ zone: subnet.AvailabilityZone ?? '', subnetId: subnet.SubnetId }));
  }
  if (zones.length === 0) throw invalid('At least one Availability Zone or VPC Subnet is required.');
  if (interfaceId) {
    const found = await orInvalid(ec2.describeNetworkInterfaces({ NetworkInterfaceIds: [interfaceId] }), '');
    const zone = found.NetworkInterfaces?.[0]?.AvailabilityZone;
    if (zones.some((one) => one !== zone)) throw invalid(`The network interface ${interfaceId} is in ${zone}.`);
  }
  return zones.map((zone) => ({ zone }));
}

export function checkSizes({ min, max, desired }: Pick<Group, 'min' | 'max' | 'desired'>): void {
  if (![min, max, desired].every((size) => Number.isInteger(size) && size >= 0)) {
    throw invalid('MinSize, MaxSize and DesiredCapacity must be whole numbers.');
  }
  if (max < min) throw invalid(`Max bound, ${max}, must be greater than or equal to min bound, ${min}`);
  if (desired < min || desired > max) {
    throw invalid(`Desired capacity:${desired} must be between the specified min size:${min} and max size:${max}`);
  }
}

function merged(settings: Params, params: Params): Params {
  const head = (key: string): string => key.split('.')[0] ?? '';
  // SDK InstancesDistribution: an empty SpotMaxPrice means none.
  const isNoPrice = (key: string): boolean => key.endsWith('.SpotMaxPrice') && !params[key];
  const changes = Object.entries(params).filter(([key]) => !OWN_FIELDS.test(key) && !isNoPrice(key));
  const replaced = new Set(changes.map(([key]) => head(key)));
  if (replaced.has('LaunchTemplate') || replaced.has('MixedInstancesPolicy')) {
    replaced.add('LaunchTemplate').add('MixedInstancesPolicy');
  }
  return Object.fromEntries([...Object.entries(settings).filter(([key]) => !replaced.has(head(key))), ...changes]);
}

/** Changes nothing unless all of it is valid. */
export async function applySettings(context: RuleContext, group: Group, params: Params): Promise<void> {
  const settings = merged(group.settings, params);
  const template = await templateOf(context, settings);
  const places = await placesOf(context, settings, template);
  const path = templatePath(settings);
  settings[`${path}.LaunchTemplateId`] = template.LaunchTemplateId ?? '';
  settings[`${path}.LaunchTemplateName`] = template.LaunchTemplateName ?? '';
  // SDK LaunchTemplateOverrides: up to 40 instance types.
  if (structures(settings, 'MixedInstancesPolicy.LaunchTemplate.Overrides.member').length > 40) {
    throw invalid('A mixed instances policy takes at most 40 overrides.');
  }
  const min = Number(params.MinSize ?? group.min);
  const max = Number(params.MaxSize ?? group.max);
  // SDK UpdateAutoScalingGroup: new bounds move a desired capacity that the call leaves out.
  const desired = Number(params.DesiredCapacity ?? Math.min(max, Math.max(min, group.desired)));
  checkSizes({ min, max, desired });
  Object.assign(group, { settings, places, min, max, desired });
}

// SDK AttachLoadBalancerTargetGroups: up to 10 in a call. Auto Scaling guide: their target type must be `instance`.
export async function attachTargetGroups({ moto }: RuleContext, group: Group, params: Params): Promise<void> {
  const TargetGroupArns = list(params, 'TargetGroupARNs.member');
  if (TargetGroupArns.length === 0) return;
  if (TargetGroupArns.length > 10) throw invalid('At most 10 target groups can be attached in one call.');
  const prefix = 'Provided Target Groups may not be valid. ';
  const { TargetGroups = [] } = await orInvalid(moto.elbv2.describeTargetGroups({ TargetGroupArns }), prefix);
  if (TargetGroups.some(({ TargetType }) => TargetType !== 'instance')) throw invalid(`${prefix}Wrong target type.`);
  for (const arn of TargetGroupArns) group.targetGroups.add(arn);
}

export function putTag(group: Group, { Key = '', Value = '', PropagateAtLaunch }: Params): void {
  if (Key.startsWith('aws:')) throw invalid("Tag keys starting with 'aws:' are reserved for internal use");
  group.tags.set(Key, { value: Value, propagate: PropagateAtLaunch !== 'false' });
}

// SDK PutLifecycleHook: a heartbeat of 30 to 7,200 s, 3,600 by default; the default result is ABANDON.
export function putHook(group: Group, { Action: _, Version: __, ...request }: Params): void {
  const name = request.LifecycleHookName ?? '';
  const defaults = { HeartbeatTimeout: '3600', DefaultResult: 'ABANDON' };
  const hook: Params = { ...defaults, ...group.hooks.get(name), ...request, AutoScalingGroupName: group.name };
  const seconds = Number(hook.HeartbeatTimeout);
  if (!/^[\w/-]{1,255}$/.test(name)) throw invalid(`The lifecycle hook name '${name}' is not valid.`);
  if (!(seconds >= 30 && seconds <= 7200)) throw invalid('HeartbeatTimeout must be between 30 and 7200 seconds.');
  if (!/^autoscaling:EC2_INSTANCE_(LAUNCH|TERMINAT)ING$/.test(hook.LifecycleTransition ?? '')) {
    throw invalid(`The lifecycle transition '${hook.LifecycleTransition}' is not valid.`);
  }
  group.hooks.set(name, { ...hook, GlobalTimeout: String(Math.min(100 * seconds, 48 * 3600)) });
}
