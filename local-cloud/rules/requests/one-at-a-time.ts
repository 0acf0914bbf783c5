// Not AWS's behaviour but its precondition: rules that look before they write must not interleave.
import type { RuleSet } from '../../endpoint/rule';

const WRITE = /^(Allocate|Attach|Create|Delete|Run)/;

export const oneAtATime: RuleSet = () => {
  const queues = new Map<string, Promise<unknown>>();
  return ['ec2', 'elasticloadbalancing', 'iam'].map((service) => ({
    service,
    handle(call, next) {
      if (!WRITE.test(call.action)) return next(call);
      const key = `${service}:${call.action}`;
      const reply = (queues.get(key) ?? Promise.resolve()).then(() => next(call));
      queues.set(key, Promise.allSettled([reply]));
      return reply;
    },
  }));
};
