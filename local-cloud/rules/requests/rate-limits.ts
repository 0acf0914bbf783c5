// Sources: EC2 guide, ec2-api-throttling; Route 53 guide, throttling-api-requests. EC2's write rates are estimates.
import type { Call } from '../../endpoint/call';
import { INTERNAL_CALLER } from '../../endpoint/clients';
import { AwsError } from '../../endpoint/reply';
import { guard, type RuleSet } from '../../endpoint/rule';

interface Rate {
  bucket: string;
  burst: number;
  perSecond: number;
}

function ec2Rate({ action }: Call): Rate {
  if (action === 'RunInstances') return { bucket: action, burst: 5, perSecond: 2 };
  if (/^(Describe|Get)/.test(action)) return { bucket: action, burst: 100, perSecond: 20 };
  return { bucket: action, burst: 50, perSecond: 5 };
}

function route53Rate({ action }: Call): Rate {
  if (action === 'CreateHostedZone') return { bucket: action, burst: 40, perSecond: 2 };
  return { bucket: 'route53', burst: 50, perSecond: 10 };
}

export const rateLimits: RuleSet = ({ clock, latency }) => {
  if (latency !== 'aws') return [];
  const buckets = new Map<string, { tokens: number; at: number }>();

  function admits(call: Call, { bucket, burst, perSecond }: Rate): boolean {
    if (call.caller === INTERNAL_CALLER) return true;
    const at = clock.now();
    const last = buckets.get(bucket) ?? { tokens: burst, at };
    const tokens = Math.min(burst, last.tokens + (at - last.at) * perSecond);
    if (tokens >= 1) buckets.set(bucket, { tokens: tokens - 1, at });
    return tokens >= 1;
  }

  return [
    guard('ec2', undefined, (call) => {
      if (!admits(call, ec2Rate(call))) throw new AwsError('RequestLimitExceeded', 'Request limit exceeded.', 503);
    }),
    guard('route53', undefined, (call) => {
      if (!admits(call, route53Rate(call))) throw new AwsError('Throttling', 'Rate exceeded');
    }),
  ];
};
