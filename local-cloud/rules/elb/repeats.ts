// Sources: SDK CreateLoadBalancer, CreateTargetGroup, CreateListener (equal settings succeed again), DeleteTargetGroup.
import { isDeepStrictEqual } from 'node:util';
import { type Call, type Params, withParams } from '../../endpoint/call';
import { AwsError, errorCode, type Reply, succeeded, xmlReply, xmlResult } from '../../endpoint/reply';
import type { Rule, RuleSet } from '../../endpoint/rule';
import { text } from '../../endpoint/xml';
import { ELB, isClassic } from './service';

interface Kind {
  noun: string;
  duplicate: string;
  nameOf(params: Params): string;
}

const KINDS: Kind[] = [
  { noun: 'LoadBalancer', duplicate: 'DuplicateLoadBalancerName', nameOf: (params) => `${params.Name}` },
  { noun: 'TargetGroup', duplicate: 'DuplicateTargetGroupName', nameOf: (params) => `${params.Name}` },
  { noun: 'Listener', duplicate: 'DuplicateListener', nameOf: (params) => `${params.LoadBalancerArn}:${params.Port}` },
];

function repeatsOf({ noun, duplicate, nameOf }: Kind): Rule {
  const made = new Map<string, { arn: string; settings: Params; reply: Reply }>();
  const describe = (call: Call, arn: string): Call =>
    withParams(
      { ...call, params: {} },
      {
        Action: `Describe${noun}s`,
        Version: call.params.Version,
        [`${noun}Arns.member.1`]: arn,
      },
    );
  return {
    service: ELB,
    actions: [`Create${noun}`],
    async handle(call, next) {
      if (isClassic(call)) return next(call);
      const settings = withParams(call, { Tags: undefined }).params;
      const first = made.get(nameOf(settings));
      if (first && succeeded(await next(describe(call, first.arn)))) {
        if (isDeepStrictEqual(first.settings, settings)) return first.reply;
        throw new AwsError(duplicate, `'${nameOf(settings)}' exists already, with different settings`);
      }
      const reply = await next(call);
      if (succeeded(reply)) {
        made.set(nameOf(settings), { arn: text(xmlResult(reply), `${noun}s.member.${noun}Arn`), settings, reply });
      }
      return reply;
    },
  };
}

export const elbRepeats: RuleSet = () => [
  ...KINDS.map(repeatsOf),
  {
    service: ELB,
    actions: ['DeleteTargetGroup'],
    async handle(call, next) {
      const reply = await next(call);
      return errorCode(reply) === 'TargetGroupNotFound' ? xmlReply(call) : reply;
    },
  },
];
