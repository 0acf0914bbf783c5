import type { MachineGroup } from '../../spec/groups';
import { tryCheck } from './findings';
import type { Findings } from './types';

const NOUNS = { securityGroups: 'security group', targetGroupArns: 'target group' } as const;

/** Checks each of the user's resources that the groups list under `field`. `problemOf` says what is wrong with one. */
export async function checkListed(
  pools: MachineGroup[],
  field: keyof typeof NOUNS,
  findings: Findings,
  problemOf: (id: string) => Promise<string | undefined>,
): Promise<void> {
  for (const group of pools) {
    for (const [index, id] of group[field].entries()) {
      await tryCheck(findings, `the ${NOUNS[field]} ${id}`, async () => {
        const problem = await problemOf(id);
        if (problem) findings.problems.push({ path: `${group.path}.${field}[${index}]`, message: `${id} ${problem}` });
      });
    }
  }
}
