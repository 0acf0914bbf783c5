// Sources: hashicorp/terraform-provider-aws#5633, #40088; eksctl-io/eksctl#8039.
import { unless } from '../../../lib/aws/errors';
import { type Call, requestedTags, under } from '../../endpoint/call';
import { INTERNAL_CALLER } from '../../endpoint/clients';
import { AwsError, succeeded } from '../../endpoint/reply';
import { guard, type RuleSet } from '../../endpoint/rule';
import { stableName } from '../../endpoint/stable-name';

/** EC2 and Auto Scaling refuse a new instance profile for a while, in the words that they use for a missing one. */
export const freshProfiles: RuleSet = ({ clock, duration, moto }) => {
  const usableAt = new Map<string, number>();

  async function check(code: string, profile: { Name?: string; Arn?: string } = {}): Promise<void> {
    const name = profile.Name ?? profile.Arn?.split('/').at(-1);
    if (!name) return;
    const isFresh = clock.now() < (usableAt.get(name) ?? 0);
    if (!isFresh && (await unless(moto.iam.getInstanceProfile({ InstanceProfileName: name }), 'NoSuchEntity'))) return;
    const field = profile.Name ? 'name' : 'arn';
    const message = `Value (${profile.Name ?? profile.Arn}) for parameter iamInstanceProfile.${field} is invalid. Invalid IAM Instance Profile ${profile.Name ? 'name' : 'ARN'}`;
    throw new AwsError(code, message);
  }

  async function checkGroup({ params }: Call): Promise<void> {
    const { LaunchTemplateId, LaunchTemplateName, Version } = {
      ...under(params, 'LaunchTemplate'),
      ...under(params, 'MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification'),
    };
    if (!LaunchTemplateId && !LaunchTemplateName) return;
    // A template that cannot be read is for Auto Scaling's own rules to refuse.
    const template = await moto.ec2
      .describeLaunchTemplateVersions({ LaunchTemplateId, LaunchTemplateName, Versions: [Version ?? '$Default'] })
      .catch(() => undefined);
    await check('ValidationError', template?.LaunchTemplateVersions?.[0]?.LaunchTemplateData?.IamInstanceProfile);
  }

  return [
    {
      service: 'iam',
      actions: ['CreateInstanceProfile'],
      async handle(call, next) {
        const reply = await next(call);
        if (succeeded(reply) && call.caller !== INTERNAL_CALLER) {
          const seconds = duration('instanceProfile', stableName(requestedTags(call.params)));
          usableAt.set(call.params.InstanceProfileName ?? '', clock.now() + seconds);
        }
        return reply;
      },
    },
    guard('ec2', ['RunInstances'], ({ params }) => check('InvalidParameterValue', under(params, 'IamInstanceProfile'))),
    guard('autoscaling', ['CreateAutoScalingGroup', 'UpdateAutoScalingGroup'], checkGroup),
  ];
};
