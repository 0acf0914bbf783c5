import type { Call } from './call';
import type { Clients } from './clients';
import type { ModelClock } from './clock';
import type { Durations, Latency } from './durations';
import { AwsError, errorReply, type Reply, succeeded } from './reply';

/** Passes a call to the later rules and at last to moto. A refusal comes back as a reply, not as an exception. */
export type Next = (call: Call) => Promise<Reply>;

/** One thing that AWS does and moto does not. It may answer itself, change the call or the reply, or throw `AwsError`. */
export interface Rule {
  /** A signing name, or `*`. */
  service: string;
  /** Every action of the service if absent. */
  actions?: readonly string[];
  handle(call: Call, next: Next): Promise<Reply>;
}

export interface RuleContext {
  region: string;
  latency: Latency;
  seed: number;
  clock: ModelClock;
  duration: Durations;
  /** Service quotas by code, as `--quotas` gives them. */
  quotas: Record<string, number>;
  /** EC2's listings come two at a time, even to a client that asks for no page size. */
  shortPages: boolean;
  /** Targets begin to register only once their load balancer is active. */
  lateRegistration: boolean;
  /** Straight to moto, past every rule. */
  moto: Clients;
  /** Through the rules, as AWS's own services would call: unlogged, and without faults, rate limits or read lag. */
  aws: Clients;
}

export type RuleSet = (context: RuleContext) => Rule[];

/** A rule that only looks: `check` throws `AwsError` to refuse the call. */
export function guard(service: string, actions: Rule['actions'], check: (call: Call) => unknown): Rule {
  return {
    service,
    actions,
    async handle(call, next) {
      await check(call);
      return next(call);
    },
  };
}

/** A rule that only follows: `effect` runs once the call has succeeded, before the caller has its answer. */
export function afterSuccess(service: string, actions: Rule['actions'], effect: (call: Call) => unknown): Rule {
  return {
    service,
    actions,
    async handle(call, next) {
      const reply = await next(call);
      if (succeeded(reply)) await effect(call);
      return reply;
    },
  };
}

function applies(rule: Rule, call: Call): boolean {
  return (rule.service === '*' || rule.service === call.service) && (rule.actions?.includes(call.action) ?? true);
}

/** The first rule is the outermost. */
export function chain(rules: readonly Rule[], last: Next): Next {
  const from = async (start: number, call: Call): Promise<Reply> => {
    const index = rules.findIndex((rule, position) => position >= start && applies(rule, call));
    const rule = rules[index];
    if (!rule) return last(call);
    try {
      return await rule.handle(call, (passed) => from(index + 1, passed));
    } catch (error) {
      if (error instanceof AwsError) return errorReply(call, error);
      throw error;
    }
  };
  return (call) => from(0, call);
}
