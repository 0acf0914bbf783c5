// The files of an export. Pure.

import { vpcRef } from '../resources/network/refs';
import { schemesOf } from '../resources/shared/endpoints';
import { isRef } from '../resources/shared/refs';
import { type Blueprint, ref } from '../resources/shared/resource';
import type { Live } from './live';
import { EXPORT_MARK } from './mark';
import { STAYS_WITH_SLIPWAY } from './renderers';
import { block, comment, nested } from './renderers/hcl';
import { Resources } from './resources';

export interface TerraformExport {
  clusterId: string;
  /** Whether the cluster exists. */
  live: boolean;
  files: { path: string; content: string }[];
  resources: number;
  imports: number;
  staysWithSlipway: string[];
  notes: string[];
}

// The host is spelt out so that Terraform, OpenTofu and a folder of plugins all take the same provider.
const PROVIDER = { source: 'registry.terraform.io/hashicorp/aws', version: '~> 6.46' };

const NOT_LIVE =
  'Applying these files makes infrastructure, and no cluster: the machines start, cost money and never join, because ' +
  'only Slipway writes their keys and configuration. `slipway create` does not adopt these resources. For a working ' +
  'cluster, create it first and then export it.';
const LIVE =
  'Slipway still manages this cluster: `slipway apply` and drift repair undo what Terraform changes, and ' +
  '`slipway delete` deletes it. Export again after each apply, roll or restore.';
const NEEDS_STACK = "The machines and roles use the Slipway stack's bucket, key and permissions boundary.";

function settings({ stack }: Blueprint): string[] {
  return [
    block('terraform', [], { required_version: '>= 1.6', required_providers: nested({ aws: PROVIDER }) }),
    block('provider', ['aws'], { region: stack.region, allowed_account_ids: [stack.accountId] }),
  ];
}

function outputs(cluster: Blueprint, resources: Resources): string[] {
  const vpc = vpcRef(cluster);
  return [
    block('output', ['cluster_id'], { value: cluster.id }),
    block('output', ['vpc_id'], { value: isRef(vpc) ? resources.reference(vpc) : vpc }),
    ...schemesOf(cluster.spec).map((scheme) =>
      block('output', [`${scheme}_load_balancer`], {
        value: resources.reference(ref(`load-balancer/${scheme}`, 'dnsName')),
      }),
    ),
  ];
}

function readme({ name, id, stack }: Blueprint, stays: string[], notes: string[]): string {
  const list = (items: string[]): string => items.map((item) => `- ${item}`).join('\n');
  const paragraphs = [
    `# ${name}`,
    `${EXPORT_MARK} These are the AWS resources of cluster \`${id}\`, in account ${stack.accountId} and ${stack.region}. The files hold no secret.`,
    '```sh\ntofu init\ntofu plan\n```',
    '## Before you apply',
    list(notes),
    '## What stays with Slipway',
    list(stays),
  ];
  return `${paragraphs.join('\n\n')}\n`;
}

export function renderTerraform(cluster: Blueprint, live?: Live, moreNotes: string[] = []): TerraformExport {
  const resources = new Resources(cluster, live);
  const { absent, addresses, imports } = resources;
  const { dns } = cluster.resolved;
  const notes = [live ? LIVE : NOT_LIVE, NEEDS_STACK, ...moreNotes, ...resources.notes];
  if (live && absent.length) notes.push(`Not in AWS, so Terraform will plan to create: ${absent.join(', ')}.`);
  if (dns && !dns.zoneId) notes.push(`The DNS record ${dns.name} is yours to make, as a CNAME of the load balancer.`);
  const staysWithSlipway = STAYS_WITH_SLIPWAY.map(({ text }) => text);

  const header = comment(`${EXPORT_MARK}\nKeys, bootstrap and day two stay with Slipway: see README.md.`);
  const terraform: [string, string[]][] = [
    ['versions.tf', settings(cluster)],
    ...resources.blocks,
    ['outputs.tf', outputs(cluster, resources)],
    ['imports.tf', imports],
  ];
  const files = [
    { path: 'README.md', content: readme(cluster, staysWithSlipway, notes) },
    ...terraform.flatMap(([path, blocks]) =>
      blocks.length ? [{ path, content: `${[header, ...blocks].join('\n\n')}\n` }] : [],
    ),
    ...[...resources.otherFiles].map(([path, content]) => ({ path, content })),
  ];
  const counts = { resources: addresses.length, imports: imports.length };
  return { clusterId: cluster.id, live: Boolean(live), files, ...counts, staysWithSlipway, notes };
}
