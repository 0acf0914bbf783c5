// The service accounts whose pods get an IAM role: the spec's, and those of the catalogue's add-ons. Pure.
import { ADDON_ACCOUNTS, entriesWithRoles, isSameAccount } from '../../spec/catalogue';
import type { ServiceAccount } from '../../spec/schema';
import { isAllowed } from '../../stack-settings';
import type { Blueprint } from '../shared/resource';
import { ADDON_STATEMENTS } from './addon-statements';
import type { Statement } from './documents';

export interface PodAccount extends ServiceAccount {
  /** What Slipway grants it, as an add-on's. */
  granted?: Statement[];
}

/** What the spec gives an add-on's account is added to Slipway's grant. Only a `roleArn` takes its place. */
export function podAccounts(cluster: Blueprint): PodAccount[] {
  const listed = cluster.spec.iam.serviceAccounts;
  const ofAddons = entriesWithRoles(cluster.spec).flatMap((entry): PodAccount[] => {
    const account = ADDON_ACCOUNTS[entry];
    const granted = ADDON_STATEMENTS[entry](cluster);
    const given = listed.find((each) => isSameAccount(each, account));
    return granted.length > 0 ? [{ policyArns: [], ...account, ...given, granted }] : [];
  });
  return [...listed.filter((each) => !ofAddons.some((other) => isSameAccount(each, other))), ...ofAddons];
}

/** The boundary that holds an account's own statements. Nothing if the stack allows none that fits. */
export function statementsBoundary(
  { spec, stack }: Pick<Blueprint, 'spec' | 'stack'>,
  { permissionsBoundary }: ServiceAccount,
): string | undefined {
  const allowed = stack.allowed.statementBoundaries ?? [];
  const candidates = permissionsBoundary
    ? [permissionsBoundary]
    : [spec.iam.permissionsBoundary ?? [], allowed.filter((each) => !/[*?]/.test(each))].flat();
  // The stack's own lets nearly everything through, so no pattern allows it.
  return candidates.find((arn) => arn !== stack.boundaryArn && isAllowed(allowed, arn));
}
