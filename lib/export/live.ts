// Reads what a live cluster has in AWS, so that only what exists is imported.
import { paginateDescribeSecurityGroupRules, type SecurityGroupRule } from '@aws-sdk/client-ec2';
import { ec2 } from '../aws/ec2';
import type { Permission } from '../aws/permission';
import { storedIds } from '../resources/shared/keys';
import { chunks, together } from '../resources/shared/pages';
import { anywhere } from '../resources/shared/permissions';
import type { Observed, ReadContext } from '../resources/shared/resource';
import { renderers } from './renderers';

export interface Live {
  state: ReadContext['state'];
  /** By resource key. */
  seen: Map<string, Observed>;
  securityRules: SecurityGroupRule[];
}

/** To stay well within AWS's rate limits. */
const KINDS_AT_ONCE = 8;

/** Terraform imports a rule by an id that the listing of its group does not show. */
async function listSecurityRules(context: ReadContext): Promise<SecurityGroupRule[]> {
  const Values = [...storedIds(context, 'security-group').keys()];
  if (Values.length === 0) return [];
  const rules: SecurityGroupRule[] = [];
  const query = { Filters: [{ Name: 'group-id', Values }] };
  for await (const page of paginateDescribeSecurityGroupRules({ client: ec2() }, query)) {
    rules.push(...(page.SecurityGroupRules ?? []));
  }
  return rules;
}

export async function readLive(context: ReadContext): Promise<Live> {
  const seen = new Map<string, Observed>();
  for (const batch of chunks(renderers, KINDS_AT_ONCE)) {
    const listed = await together(batch.map(({ resource }) => resource.observe(context)));
    for (const each of listed.flat()) {
      // Of two with one key, the stored one is the cluster's.
      if (each.key && (!seen.has(each.key) || each.id === context.state[each.key]?.id)) seen.set(each.key, each);
    }
  }
  return { state: context.state, seen, securityRules: await listSecurityRules(context) };
}

/** Beyond what a plan needs. */
export const exportPermission: Permission = anywhere('ec2:DescribeSecurityGroupRules');
