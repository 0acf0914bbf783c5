// Source: SDK RunInstances (ClientToken); the SDK's request types say which calls take one.
import { isDeepStrictEqual } from 'node:util';
import type { Params } from '../../endpoint/call';
import { AwsError, type Reply, succeeded } from '../../endpoint/reply';
import type { RuleSet } from '../../endpoint/rule';

export const clientTokens: RuleSet = () => {
  const answered = new Map<string, { params: Params; reply: Reply }>();
  return [
    {
      service: 'ec2',
      async handle(call, next) {
        if (!call.params.ClientToken) return next(call);
        const key = `${call.action}:${call.params.ClientToken}`;
        const first = answered.get(key);
        if (first && isDeepStrictEqual(first.params, call.params)) return first.reply;
        if (first) {
          throw new AwsError('IdempotentParameterMismatch', 'The client token was used before with other parameters.');
        }
        const reply = await next(call);
        if (succeeded(reply)) answered.set(key, { params: call.params, reply });
        return reply;
      },
    },
  ];
};
