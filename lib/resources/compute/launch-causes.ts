// Auto Scaling explains a failed launch only in prose.
import type { ErrorCode } from '../../error-codes';
import type { Cause } from '../../failure';

const MENDS_ITSELF = [
  // A new instance profile has not reached EC2 yet.
  /Invalid IAM Instance Profile|iamInstanceProfile.*invalid|Authentication Failure/i,
  // An account's first group is older than its service-linked role.
  /attempting to assume role.*AWSServiceRoleForAutoScaling/i,
  // An account's first launch in a region is held for a check, which usually takes minutes.
  /PendingVerification|is being (validated|verified)/i,
  // The machine that is being replaced still holds the member's network interface.
  /interface.*(in use|in-use|attached)|InvalidNetworkInterface\.InUse/i,
  /RequestLimitExceeded|Request limit exceeded|throttl|try again later\.? *$|Server\.InternalError/i,
];

const LASTING: { pattern: RegExp; code: ErrorCode; hint: string }[] = [
  {
    pattern: /not eligible for Free Tier/i,
    code: 'FreePlan',
    hint: "The account is on AWS's Free plan. Move to a paid plan, or choose a type that it allows, such as c7i-flex.large.",
  },
  {
    pattern: /vCPU|InstanceLimitExceeded|MaxSpotInstanceCount|Max spot instance count|VolumeLimitExceeded|quota/i,
    code: 'QuotaExceeded',
    hint: 'Raise the quota in Service Quotas, or ask for fewer or smaller machines. Then apply again.',
  },
  {
    pattern: /sufficient.*capacity|Spot capacity|UnfulfillableCapacity|capacity-not-available/i,
    code: 'InsufficientCapacity',
    hint: 'Give the group more instance types or other zones, or apply again later.',
  },
  {
    pattern: /not supported in your requested Availability Zone|configuration is currently not supported|Unsupported/i,
    code: 'InstanceTypeNotOffered',
    hint: 'Choose another instance type or another zone.',
  },
  {
    pattern: /KMS|Client\.InternalError/,
    code: 'VolumeKeyNotUsable',
    hint: "Let the role AWSServiceRoleForAutoScaling use the volumes' KMS key, and create grants on it.",
  },
  {
    pattern: /\bAMI\b|image id|InvalidAMIID|Marketplace/i,
    code: 'BadImage',
    hint: 'Name an image that exists and that this account may launch, or roll with --update-image.',
  },
  {
    pattern: /not authorized|UnauthorizedOperation|AccessDenied|blocked|pending verification/i,
    code: 'AccessDenied',
    hint: "Check the account's standing and its service control policies.",
  },
  {
    pattern: /free addresses|InsufficientFreeAddresses/i,
    code: 'SubnetFull',
    hint: 'Free addresses in the subnet, or give the group another one.',
  },
];

/** Gives nothing for a failure that Auto Scaling's own next try will mend. */
export function launchCause(groupName: string, statusMessage: string): Cause | undefined {
  const known = LASTING.find(({ pattern }) => pattern.test(statusMessage));
  if (!statusMessage || (!known && MENDS_ITSELF.some((pattern) => pattern.test(statusMessage)))) return undefined;
  return {
    code: known?.code ?? 'LaunchFailed',
    message: `Auto Scaling group ${groupName} cannot launch a machine: ${statusMessage}`,
    hint: known?.hint ?? "Mend what the message names, then apply again. The group's activity history has more.",
  };
}
