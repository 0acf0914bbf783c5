// Sources: the SDK's comments on each request's fields; IAM guide, reference_iam-quotas.
import { type Call, requestedTags } from '../../endpoint/call';
import { INTERNAL_CALLER } from '../../endpoint/clients';
import { AwsError } from '../../endpoint/reply';
import { guard, type RuleSet } from '../../endpoint/rule';

interface Limit {
  action: RegExp;
  field: RegExp;
  longest: number;
  pattern?: RegExp;
  code?: string;
}

const ANY = /./;
const ELB_NAME = /^(?!internal-)[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?$/;
const IAM_NAME = /^[\w+=,.@-]+$/;
const GROUP_TEXT = /^[\w .:/()#,@[\]+=&;{}!$*-]*$/;
const TAG_TEXT = /^[\p{L}\p{Z}\p{N}_.:/=+@-]*$/u;

const STRICT_TAGS: Limit[] = [
  { action: ANY, field: /^Tags\.member\.\d+\.Key$/, longest: 128, pattern: TAG_TEXT },
  { action: ANY, field: /^Tags\.member\.\d+\.Value$/, longest: 256, pattern: TAG_TEXT },
];

const LIMITS: Record<string, Limit[]> = {
  ec2: [
    { action: ANY, field: /^ClientToken$/, longest: 64, pattern: /^[ -~]*$/ },
    { action: ANY, field: /Tag\.\d+\.Key$/, longest: 128 },
    { action: ANY, field: /Tag\.\d+\.Value$/, longest: 256 },
    { action: /^CreateSecurityGroup$/, field: /^Group(Name|Description)$/, longest: 255, pattern: GROUP_TEXT },
    { action: /^CreateSecurityGroup$/, field: /^GroupName$/, longest: 255, pattern: /^(?!sg-)/ },
    { action: /SecurityGroup/, field: /\.Description$/, longest: 255, pattern: GROUP_TEXT },
    { action: /^CreateLaunchTemplate/, field: /^VersionDescription$/, longest: 255 },
    {
      action: /^CreateLaunchTemplate$/,
      field: /^LaunchTemplateName$/,
      longest: 128,
      pattern: /^[\w()./-]{3,}$/,
      code: 'InvalidLaunchTemplateName.MalformedException',
    },
  ],
  elasticloadbalancing: [
    { action: /^CreateLoadBalancer$/, field: /^(LoadBalancer)?Name$/, longest: 32, pattern: ELB_NAME },
    { action: /^CreateTargetGroup$/, field: /^Name$/, longest: 32, pattern: /^(?!-)[A-Za-z0-9-]+(?<!-)$/ },
    ...STRICT_TAGS,
  ],
  iam: [
    { action: ANY, field: /^RoleName$/, longest: 64, pattern: IAM_NAME },
    { action: ANY, field: /^(InstanceProfile|Policy)Name$/, longest: 128, pattern: IAM_NAME },
    { action: /^Create/, field: /^Path$/, longest: 512, pattern: /^\/([!-~]+\/)?$/ },
    { action: /Role/, field: /^Description$/, longest: 1000, pattern: /^[\t\n\r -~¡-ÿ]*$/ },
    ...STRICT_TAGS,
  ],
  autoscaling: [{ action: ANY, field: /^(AutoScalingGroup|LifecycleHook)Name$/, longest: 255, pattern: /^[^:]+$/ }],
};

const MAX_TAGS = 50;
const MAX_USER_DATA_BYTES = 16_384;

function usualCode({ service }: Call): string {
  return service === 'ec2' ? 'InvalidParameterValue' : 'ValidationError';
}

function checkFields(call: Call, limits: Limit[]): void {
  for (const { action, field, longest, pattern, code = usualCode(call) } of limits) {
    if (!action.test(call.action)) continue;
    for (const [name, value] of Object.entries(call.params)) {
      if (!field.test(name)) continue;
      if (value.length > longest) throw new AwsError(code, `${name} '${value}' is longer than ${longest} characters.`);
      if (pattern?.test(value) === false) throw new AwsError(code, `${name} '${value}' must match ${pattern.source}.`);
    }
  }
}

function checkTags(call: Call): void {
  if (call.caller === INTERNAL_CALLER || !/^(Create|Run|Allocate|Add|Tag)/.test(call.action)) return;
  const keys = Object.keys(requestedTags(call.params));
  if (keys.some((key) => /^aws:/i.test(key))) {
    throw new AwsError(usualCode(call), "Tag keys starting with 'aws:' are reserved for internal use.");
  }
  if (keys.length > MAX_TAGS) {
    const code = { ec2: 'TagLimitExceeded', elasticloadbalancing: 'TooManyTags' }[call.service] ?? 'LimitExceeded';
    throw new AwsError(code, `A resource can have at most ${MAX_TAGS} tags.`);
  }
}

function checkUserData({ params }: Call): void {
  if (
    Buffer.byteLength(params.UserData ?? params['LaunchTemplateData.UserData'] ?? '', 'base64') > MAX_USER_DATA_BYTES
  ) {
    throw new AwsError('InvalidUserData.Malformed', `User data is limited to ${MAX_USER_DATA_BYTES} bytes.`);
  }
}

export const requestLimits: RuleSet = () => [
  ...Object.entries(LIMITS).map(([service, limits]) =>
    guard(service, undefined, (call) => {
      checkFields(call, limits);
      checkTags(call);
    }),
  ),
  guard('ec2', ['RunInstances', 'CreateLaunchTemplate', 'CreateLaunchTemplateVersion'], checkUserData),
  guard('elasticloadbalancing', ['DescribeTags'], ({ params }) => {
    if (params['ResourceArns.member.21'] ?? params['LoadBalancerNames.member.21']) {
      throw new AwsError('ValidationError', 'At most 20 resources can be described at once.');
    }
  }),
];
