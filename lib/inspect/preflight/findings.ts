import { errorName, isDenied } from '../../aws/errors';
import { messageOf } from '../../failure';
import type { Findings } from './types';

export function noFindings(): Findings {
  return { problems: [], unchecked: [], notes: [] };
}

/** Runs a check that the create can do without. If AWS does not answer it, that is said and nothing is blocked. */
export async function tryCheck(findings: Findings, what: string, check: () => Promise<void>): Promise<void> {
  try {
    await check();
  } catch (error) {
    const call = (error as { call?: string } | undefined)?.call?.replace(/Command$/, '');
    if (!call) throw error;
    const why = isDenied(error)
      ? `Slipway's role may not call ${call}`
      : `${call} gave ${errorName(error)}: ${messageOf(error)}`;
    findings.unchecked.push(`Could not check ${what}: ${why}`);
  }
}
