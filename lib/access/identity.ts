import { Refusal } from '../failure';
import { isReservedGroup } from '../spec/checks/access';
import { covers, entriesOf, type Guarded, groupOf, type Role } from './grants';
import { principalOf } from './principals';

const CERTIFICATE_SECONDS = 3600;
/** The user's own bindings are not ours to withdraw, so a certificate that names their groups ends soon. */
const OWN_GROUPS_SECONDS = 600;

export interface Identity {
  user: string;
  groups: string[];
  seconds: number;
}

/** What a caller's certificate says. `ceiling` asks for less than their rights. */
export function identityOf(cluster: Guarded & { name: string }, callerArn: string, ceiling?: Role): Identity {
  const principal = principalOf(callerArn);
  const entries = entriesOf(cluster).filter((entry) => principalOf(entry.principal) === principal);
  const hint = 'Ask an operator to change `spec.access` and run `slipway apply`.';
  if (entries.length === 0) {
    throw new Refusal(403, 'NoAccess', `${callerArn} has no access to the cluster ${cluster.name}.`, hint);
  }
  if (ceiling && !entries.some(({ role }) => role && covers(role, ceiling))) {
    const message = `${callerArn} does not have the role ${ceiling} in the cluster ${cluster.name}.`;
    throw new Refusal(403, 'RoleNotGranted', message, `Leave the role out to get the rights that you have. ${hint}`);
  }
  // Bindings to the user's own groups, or to the caller by name, may give anything. A limited certificate has neither.
  if (ceiling && ceiling !== 'admin') {
    return { user: `${callerArn}#${ceiling}`, groups: [groupOf(callerArn, ceiling)], seconds: CERTIFICATE_SECONDS };
  }
  const own = [...new Set(entries.flatMap(({ groups }) => groups))].filter((group) => !isReservedGroup(group));
  return {
    user: callerArn,
    groups: [groupOf(callerArn, 'admin'), ...own],
    seconds: own.length > 0 ? OWN_GROUPS_SECONDS : CERTIFICATE_SECONDS,
  };
}
