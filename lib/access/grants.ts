// A certificate says who its holder is, and the cluster's bindings say what they may do. So a change of the bindings
// reaches certificates that are already out.

import { sha256 } from '../sha256';
import { isClusterAdmin } from '../spec/checks/access';
import type { ClusterSpec } from '../spec/schema';
import type { ClusterRecord } from '../store/table/records';
import { principalOf } from './principals';

/** From least to most. */
export const ROLES = ['view', 'edit', 'admin'] as const;
export type Role = (typeof ROLES)[number];

export type AccessEntry = ClusterSpec['access'][number];
export type Guarded = Pick<ClusterRecord, 'spec' | 'createdBy'>;

export const covers = (role: Role, other: Role): boolean => ROLES.indexOf(role) >= ROLES.indexOf(other);

/** The spec's entries, after one for the creator, unless the spec has removed that. */
export function entriesOf({ spec, createdBy }: Guarded): AccessEntry[] {
  if (spec.creatorAccess === 'none') return spec.access;
  return [{ principal: createdBy.arn, role: 'admin', groups: [] }, ...spec.access];
}

/** Entries add up, so one that gives the creator a lesser role takes nothing away. */
export function creatorWarnings({ spec, createdBy }: Guarded): string[] {
  if (spec.creatorAccess === 'none') return [];
  return spec.access.flatMap((entry, index) =>
    entry.role && !isClusterAdmin(entry) && principalOf(entry.principal) === principalOf(createdBy.arn)
      ? `Warning: spec.access[${index}] names the cluster's creator, who stays admin. Set spec.creatorAccess to none for that entry to count.`
      : [],
  );
}

/** The group of a principal's certificates that are good for `ceiling` at most. */
export function groupOf(arn: string, ceiling: Role): string {
  return `slipway:${ceiling}:${sha256(principalOf(arn)).slice(0, 32)}`;
}

export interface Grant {
  role: Role;
  /** Absent for the whole cluster. */
  namespace?: string;
  groups: string[];
}

/** Each of a principal's groups gets the lesser of its ceiling and the entry's role. */
export function grantsOf(cluster: Guarded): Grant[] {
  const grants = new Map<string, Grant>();
  for (const { principal, role: entitled, namespaces } of entriesOf(cluster)) {
    if (!entitled) continue;
    for (const namespace of namespaces ?? [undefined]) {
      for (const ceiling of ROLES) {
        const role = covers(entitled, ceiling) ? ceiling : entitled;
        const key = `${role}/${namespace ?? ''}`;
        const groups = new Set(grants.get(key)?.groups).add(groupOf(principal, ceiling));
        grants.set(key, { role, namespace, groups: [...groups] });
      }
    }
  }
  return [...grants.values()];
}
