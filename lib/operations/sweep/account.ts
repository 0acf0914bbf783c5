// What the sweep does once for the whole stack.
import { paginateDescribeTags as paginateGroupTags } from '@aws-sdk/client-auto-scaling';
import { paginateDescribeTags } from '@aws-sdk/client-ec2';
import { autoScaling } from '../../aws/auto-scaling';
import { ec2 } from '../../aws/ec2';
import { launchTemplates, volumes } from '../../resources/compute/kinds';
import { addresses, networkInterfaces, securityGroups, subnets, vpcs } from '../../resources/network/kinds';
import { type Ec2Kind, filter, listEc2 } from '../../resources/shared/ec2-kind';
import { chunks } from '../../resources/shared/pages';
import { CLUSTER_ID_TAG, STACK_TAG } from '../../resources/shared/tags';
import { stackSettings } from '../../stack-settings';

/** Not instances and NAT gateways, whose tags outlast them by an hour. Their groups and addresses tell of them. */
const EC2_KINDS: Record<string, Ec2Kind<unknown>> = {
  vpc: vpcs,
  subnet: subnets,
  'security-group': securityGroups,
  volume: volumes,
  'elastic-ip': addresses,
  'network-interface': networkInterfaces,
  'launch-template': launchTemplates,
};
/** EC2 takes at most 200 values in a call's filters. */
const IDS_AT_ONCE = 100;

export interface Owned {
  clusterId: string;
  /** Such as `vpc vpc-0abc`. */
  resource: string;
}

interface TagEntry {
  ResourceId?: string;
  ResourceType?: string;
  Key?: string;
  Value?: string;
}

/** What carries this stack's tag and a cluster's id. */
export async function taggedResources(): Promise<Owned[]> {
  const byKey = { Name: 'key', Values: [STACK_TAG, CLUSTER_ID_TAG] };
  const Filters = [byKey, { Name: 'resource-type', Values: Object.keys(EC2_KINDS) }];
  const tags: TagEntry[] = [];
  for await (const page of paginateDescribeTags({ client: ec2(), pageSize: 1000 }, { Filters }))
    tags.push(...(page.Tags ?? []));
  for await (const page of paginateGroupTags({ client: autoScaling(), pageSize: 100 }, { Filters: [byKey] })) {
    tags.push(...(page.Tags ?? []));
  }
  const { name } = stackSettings();
  const ours = new Set(
    tags.filter(({ Key, Value }) => Key === STACK_TAG && Value === name).map((tag) => tag.ResourceId),
  );
  return tags
    .filter(({ Key, ResourceId }) => Key === CLUSTER_ID_TAG && ours.has(ResourceId))
    .map(({ Value = '', ResourceType, ResourceId }) => ({
      clusterId: Value,
      resource: `${ResourceType} ${ResourceId}`,
    }));
}

/** The listing of tags may still have those of a deleted resource, so each kind's own listing has to confirm it. */
export async function stillThere(suspects: Owned[]): Promise<Owned[]> {
  const gone = new Set<Owned>();
  for (const [type, kind] of Object.entries(EC2_KINDS)) {
    const ofKind = suspects.filter(({ resource }) => resource.startsWith(`${type} `));
    const listed = new Set<string>();
    for (const ids of chunks([...new Set(ofKind.map(({ clusterId }) => clusterId))], IDS_AT_ONCE)) {
      for (const { id } of await listEc2(kind, [filter(`tag:${CLUSTER_ID_TAG}`, ...ids)])) listed.add(`${type} ${id}`);
    }
    for (const suspect of ofKind) if (!listed.has(suspect.resource)) gone.add(suspect);
  }
  return suspects.filter((suspect) => !gone.has(suspect));
}
