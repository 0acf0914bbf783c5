import { Failure, messageOf } from '../../failure';
import type { AgentContext } from '../base/context';
import { isRetryable, NotReady } from '../base/errors';
import { ProgramError } from '../base/program';

/** For a chart's hooks, which may have to wait for the first worker. */
export const HOOK_SECONDS = 300;
const ONLY_EARLY = /failed calling webhook|another operation .* is in progress|: (429|50[0234]) |being terminated/i;

function hintFor(stderr: string): string {
  if (/signed by unknown authority/.test(stderr)) return "If the CA is your company's, add it to `trustedCas`.";
  if (/\b401\b|basic credential not found/i.test(stderr)) return "Check the repository's credentials in `registries`.";
  return "Check the chart's repo, name, version and values, and run `slipway apply` again.";
}

/** Runs helm, and tells what may pass from what will not. */
export async function helm(agent: AgentContext, args: string[], input?: string): Promise<string> {
  try {
    return await agent.helm(args, { input, timeoutSeconds: 3 * HOOK_SECONDS });
  } catch (cause) {
    if (!(cause instanceof ProgramError)) throw cause;
    if (isRetryable(cause) || ONLY_EARLY.test(cause.stderr)) throw new NotReady(messageOf(cause), { cause });
    throw new Failure('AddonFailed', messageOf(cause), hintFor(cause.stderr), { cause });
  }
}
