import type { Call } from '../../endpoint/call';

export const ELB = 'elasticloadbalancing';

/** Both generations sign with one name and share action names. */
export function isClassic({ params }: Call): boolean {
  return params.Version === '2012-06-01';
}
