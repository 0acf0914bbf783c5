// Reads what a live cluster has in AWS, so that only what exists is imported.
import {
  DescribeLaunchTemplateVersionsCommand,
  paginateDescribeSecurityGroupRules,
  type SecurityGroupRule,
} from '@aws-sdk/client-ec2';
import { ec2 } from '../aws/ec2';
import type { Permission } from '../aws/permission';
import { ifFound } from '../resources/shared/create-once';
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
  /** Of each launch template's version in use, by resource key. An earlier release may have written another script. */
  userData?: Map<string, string>;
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

async function readUserData(context: ReadContext, seen: Live['seen']): Promise<Map<string, string>> {
  const scripts = new Map<string, string>();
  for (const [LaunchTemplateId, key] of storedIds(context, 'launch-template')) {
    const version = context.state[key]?.version;
    if (!version || seen.get(key)?.id !== LaunchTemplateId) continue;
    const ask = new DescribeLaunchTemplateVersionsCommand({ LaunchTemplateId, Versions: [String(version)] });
    const encoded = (await ifFound(ec2().send(ask)))?.LaunchTemplateVersions?.[0]?.LaunchTemplateData?.UserData;
    if (encoded) scripts.set(key, Buffer.from(encoded, 'base64').toString());
  }
  return scripts;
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
  return {
    state: context.state,
    seen,
    securityRules: await listSecurityRules(context),
    userData: await readUserData(context, seen),
  };
}

/** Beyond what a plan needs. */
export const exportPermission: Permission = anywhere(
  'ec2:DescribeSecurityGroupRules',
  'ec2:DescribeLaunchTemplateVersions',
);
