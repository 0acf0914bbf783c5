// The local cloud enforces no IAM. This judges its log afterwards, against the policies that were deployed.
import { messageOf } from '../../../lib/failure';
import { instanceArn } from '../../../lib/protocol/layout';
import type { LoggedCall } from '../../../local-cloud/endpoint/call-log';
import { bucketOf, isAllowed, type Principal, prefixed } from './check';
import type { Evidence } from './evidence';
import { Ledger } from './ledger';
import { checksOf } from './services';
import { shapesOf } from './shapes';

export interface Verdict {
  /** One line for each distinct call that AWS would refuse, or that could not be judged. */
  denials: string[];
  /** The actions that each function and machine role needed. */
  used: Map<string, Set<string>>;
  calls: number;
  checks: number;
}

function sessionPrincipal({ caller, session }: LoggedCall, ledger: Ledger): Omit<Principal, 'accountId'> {
  const { roleArn, policy } = ledger.sessions.get(session) ?? {};
  const role = ledger.evidence.roles[roleArn];
  if (!role) throw new Error("its session's role is not known");
  if (!role.trusted.includes(caller)) throw new Error(`${roleArn} does not trust it`);
  // AWS would allow this, and IAM has no way to forbid it.
  if (!policy) throw new Error('its session has no policy');
  return { name: roleArn, policies: role.policies, sessionPolicy: policy };
}

/** Nothing for a caller that is not Slipway's, such as a test's own client. */
function principalOf(call: LoggedCall, ledger: Ledger): Principal | undefined {
  const { caller, session } = call;
  const { stack, functions, managed } = ledger.evidence;
  const account = { accountId: stack.accountId, bucket: bucketOf(stack) };
  if (functions[caller] && session) return { ...account, ...sessionPrincipal(call, ledger) };
  if (functions[caller]) return { name: caller, ...account, policies: functions[caller] };
  if (caller.startsWith(`${stack.name}-`)) throw new Error('its function is not known');
  if (!/^i-[0-9a-f]+$/.test(caller)) return undefined;

  const name = ledger.roleOfInstance(caller);
  const role = ledger.roles.get(name);
  if (!role) throw new Error("its machine's role is not known");
  return {
    name,
    ...account,
    policies: Object.values(role.policies),
    boundary: managed[role.boundary],
    context: {
      ...prefixed('aws:PrincipalTag', ledger.tagsOf(`role/${name}`)),
      'ec2:SourceInstanceARN': instanceArn(stack, caller),
    },
  };
}

export async function judge(evidence: Evidence): Promise<Verdict> {
  const ledger = new Ledger(evidence);
  const shapeOf = shapesOf(evidence);
  const shapes = new Set<string>();
  const denials = new Map<string, string>();
  const used: Verdict['used'] = new Map();
  let calls = 0;

  async function judgeCall(call: LoggedCall, made: string): Promise<void> {
    const principal = principalOf(call, ledger);
    if (!principal) return;
    calls++;
    for (const check of await checksOf(call, ledger)) {
      const shape = shapeOf(principal, check);
      if (shapes.has(shape)) continue;
      shapes.add(shape);
      used.set(principal.name, (used.get(principal.name) ?? new Set()).add(check.action));
      if (await isAllowed(principal, check)) continue;
      const untagged = check.context && Object.keys(check.context).length === 0 ? ', which has no known tags' : '';
      denials.set(`${made} ${check.action}`, `${made}, and may not ${check.action} on ${check.resource}${untagged}`);
    }
  }

  for (const call of evidence.calls) {
    const made = `${call.caller} called ${call.service}:${call.action}`;
    await judgeCall(call, made).catch((error) => denials.set(made, `${made}, but ${messageOf(error)}`));
    ledger.note(call);
  }
  return { denials: [...denials.values()], used, calls, checks: shapes.size };
}

export async function requireAllowed(evidence: Evidence): Promise<void> {
  const { denials } = await judge(evidence);
  if (denials.length === 0) return;
  const advice = 'docs/security.md says how to declare a permission, and how to teach the check a new call.';
  throw new Error(['AWS would refuse these calls:', ...denials.map((line) => `  ${line}`), advice].join('\n'));
}
