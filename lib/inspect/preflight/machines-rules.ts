// A spec is never a way to more rights than the stack's owner allowed.
import { GetPolicyCommand } from '@aws-sdk/client-iam';
import { iam } from '../../aws/iam';
import { ifPresent } from '../../resources/identity/iam-calls';
import { bucketArn, s3Folder } from '../../resources/identity/names';
import { statementsBoundary } from '../../resources/identity/pod-accounts';
import { ADDON_ACCOUNTS, entriesWithRoles, isSameAccount } from '../../spec/catalogue';
import type { ClusterSpec } from '../../spec/schema';
import { isAllowed, type StackSettings } from '../../stack-settings';
import { tryCheck } from './findings';
import type { Findings, PreflightInput } from './types';

export function notAllowed(stack: StackSettings, kind: keyof StackSettings['allowed'], what: string): string {
  const list = stack.allowed[kind] ?? [];
  const things = kind === 'statementBoundaries' ? 'boundaries for statements' : kind;
  const allowed = list.length > 0 ? `only these ${things}: ${list.join(', ')}` : `no ${things}`;
  return `the stack does not allow ${what}. It allows ${allowed}. Its owner can allow more with slipway deploy`;
}

function policyUses(spec: ClusterSpec): { path: string; arn: string }[] {
  const of = (path: string, { policyArns }: { policyArns: string[] }): { path: string; arn: string }[] =>
    policyArns.map((arn, index) => ({ path: `${path}.policyArns[${index}]`, arn }));
  return [
    ...of('spec.controlPlane', spec.controlPlane),
    ...spec.workers.flatMap((group, index) => of(`spec.workers[${index}]`, group)),
    ...spec.iam.serviceAccounts.flatMap((account, index) => of(`spec.iam.serviceAccounts[${index}]`, account)),
  ];
}

/** The boundaries of the accounts that have statements. One that has none that the stack allows is among the findings. */
function statementBoundaryUses(input: PreflightInput, findings: Findings): { path: string; arn: string }[] {
  return input.spec.iam.serviceAccounts.flatMap((account, index) => {
    if (!account.statements?.length) return [];
    const { permissionsBoundary: named } = account;
    const path = `spec.iam.serviceAccounts[${index}].${named ? 'permissionsBoundary' : 'statements'}`;
    const arn = statementsBoundary(input, account);
    const entry = entriesWithRoles(input.spec).find((each) => isSameAccount(account, ADDON_ACCOUNTS[each]));
    if (arn && entry) {
      findings.notes.push(
        `The boundary ${arn} holds the whole role of ${entry}, so it must also allow what Slipway grants that add-on.`,
      );
    }
    if (arn) return [{ path, arn }];
    const what = named
      ? `statements within ${named}`
      : 'statements without a permissionsBoundary that it allows for them';
    findings.problems.push({
      path,
      message: `${notAllowed(input.stack, 'statementBoundaries', what)} --allowed-statement-boundaries`,
    });
    return [];
  });
}

export async function checkPolicies(input: PreflightInput, findings: Findings): Promise<void> {
  const { spec, stack } = input;
  const boundary = spec.iam.permissionsBoundary;
  const uses = [
    ...policyUses(spec).map((use) => ({ ...use, kind: 'policies' as const })),
    ...(boundary && boundary !== stack.boundaryArn
      ? [{ path: 'spec.iam.permissionsBoundary', arn: boundary, kind: 'boundaries' as const }]
      : []),
    ...statementBoundaryUses(input, findings).map((use) => ({ ...use, kind: 'statementBoundaries' as const })),
  ];
  const exists = new Map<string, boolean>();
  for (const { path, arn, kind } of uses) {
    if (!isAllowed(stack.allowed[kind] ?? [], arn)) {
      findings.problems.push({ path, message: notAllowed(stack, kind, arn) });
      continue;
    }
    if (!exists.has(arn)) {
      await tryCheck(findings, `that the policy ${arn} exists`, async () => {
        exists.set(arn, Boolean(await ifPresent(iam().send(new GetPolicyCommand({ PolicyArn: arn })))));
      });
    }
    if (exists.get(arn) === false) findings.problems.push({ path, message: `the policy ${arn} does not exist` });
  }
}

/** The stack's own bucket holds every cluster's keys, so no pattern allows it. */
export function checkBuckets({ spec, stack }: PreflightInput, findings: Findings): void {
  const uses = [
    { path: 'spec.backup.copyTo', url: spec.backup.enabled ? spec.backup.copyTo : undefined, folder: true },
    ...spec.addons.map(({ manifest }, index) => ({
      path: `spec.addons[${index}].manifest`,
      url: manifest,
      folder: false,
    })),
  ];
  for (const { path, url, folder } of uses) {
    if (!url?.startsWith('s3://')) continue;
    const { bucket, prefix } = s3Folder(url);
    const arns = [bucketArn(stack, bucket), bucketArn(stack, bucket, folder ? prefix : prefix.slice(0, -1))];
    if (bucket === stack.bucket) {
      findings.problems.push({ path, message: `${url} is in the stack's own bucket, which a spec may not name` });
    } else if (folder && /[*?$]/.test(url)) {
      findings.problems.push({ path, message: `${url} has a character that an IAM policy would read as a pattern` });
    } else if (!arns.some((arn) => isAllowed(stack.allowed.buckets, arn))) {
      findings.problems.push({ path, message: notAllowed(stack, 'buckets', url) });
    }
  }
}
