import { z } from 'zod';
import type { Call } from './call';
import { stateOf } from './call';
import { INTERNAL_CALLER } from './clients';
import { emptyReply } from './empty';
import { like } from './glob';
import { AwsError, errorReply, type Reply } from './reply';

const pattern = z.string().min(1);

const faultSchema = z
  .strictObject({
    /** A signing name. Here and in `action` and `caller`, `*` stands for any text. */
    service: pattern.regex(/^[a-z0-9*-]+$/, 'must be a signing name, such as ec2, route53 or elasticloadbalancing'),
    action: pattern.default('*'),
    /** The caller's access key: a function's name or an instance's id. */
    caller: pattern.optional(),
    /** The name of the state whose function makes the call, such as `Machines launched`. */
    state: pattern.optional(),
    /** Text that the request's path or body must hold, such as a cluster's name. */
    containing: pattern.optional(),
    error: pattern.regex(/^[\w.:-]+$/, 'must be an error code, such as InternalError').default('InternalError'),
    message: z.string().default('Injected by the local cloud.'),
    status: z.int().min(400).max(599).optional(),
    /** How often it strikes; for ever if absent. */
    times: z.int().min(0).optional(),
    /** Lets this many matching calls pass first. */
    skip: z.int().min(0).default(0),
    /** Strikes every nth matching call. */
    every: z.int().min(1).default(1),
    when: z.enum(['before', 'after', 'crash', 'empty', 'altered', 'hold', 'later']).default('before'),
    /** For `altered`: a text of the real answer, and what the caller gets in its place. */
    replace: z.tuple([pattern, z.string()]).optional(),
  })
  .refine(({ when, replace }) => (when === 'altered') === (replace !== undefined), {
    path: ['replace'],
    message: 'must be given with "when": "altered", and only then',
  })
  .refine(({ when, action }) => when !== 'later' || action === 'CreateNatGateway', {
    path: ['when'],
    message: 'can be "later" only for the action CreateNatGateway',
  })
  .transform((fault) => ({ ...fault, status: fault.status ?? usualStatus(fault.error) }));

export type FaultInput = z.input<typeof faultSchema>;
export type Fault = z.output<typeof faultSchema>;

function usualStatus(error: string): number {
  if (/^(RequestLimitExceeded|SlowDown|(Service)?Unavailable)/.test(error)) return 503;
  if (/^(AccessDenied|UnauthorizedOperation)$/.test(error)) return 403;
  return /^(Internal|Insufficient|ServiceFailure)/.test(error) ? 500 : 400;
}

/** Throws an error that lists every problem. */
export function parseFaults(input: unknown): Fault[] {
  if (!Array.isArray(input)) throw new Error('Faults must be a JSON array; [] clears them.');
  const parsed = z.array(faultSchema).safeParse(input);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path: [index, ...field], message }) =>
    [`fault ${Number(index) + 1}`, ...field, message].join(': '),
  );
  throw new Error(`The faults are not valid: ${problems.join('; ')}`);
}

/** `effect` carries the call out. */
export async function faultReply(call: Call, fault: Fault, effect: () => Promise<Reply>): Promise<Reply> {
  const { when, error, message, status, replace } = fault;
  if (replace) {
    const reply = await effect();
    return { ...reply, body: Buffer.from(reply.body.toString().replaceAll(replace[0], () => replace[1])) };
  }
  if (when === 'later') call.failsLater = { code: error, message };
  if (when === 'hold' || when === 'later') return effect();
  if (when === 'empty') return emptyReply(call, message);
  if (when === 'after' || when === 'crash') await effect();
  return errorReply(call, new AwsError(error, message, status));
}

function matches(fault: Fault, call: Call): boolean {
  // Of AWS's own calls, only a group's launch can be made to fail, and only by name.
  if (call.caller === INTERNAL_CALLER && fault.action !== 'RunInstances') return false;
  const { service, action, caller = '*', state, containing } = fault;
  if (!like(service, call.service) || !like(action, call.action) || !like(caller, call.caller)) return false;
  if (state !== undefined && stateOf(call) !== state.replace(/\W+/g, '-')) return false;
  return !containing || call.url.includes(containing) || call.body.includes(containing);
}

export class ActiveFaults {
  private active: { fault: Fault; seen: number; struck: number }[] = [];

  replace(faults: Fault[]): void {
    this.active = faults.map((fault) => ({ fault, seen: 0, struck: 0 }));
  }

  /** The first fault that is due for this call. Those after it do not count the call. */
  strike(call: Call): Fault | undefined {
    for (const entry of this.active) {
      const { fault } = entry;
      if (entry.struck === fault.times || !matches(fault, call)) continue;
      entry.seen++;
      if (entry.seen <= fault.skip || (entry.seen - fault.skip) % fault.every !== 0) continue;
      entry.struck++;
      return fault;
    }
    return undefined;
  }
}
