// What a cluster's cloud controller, volume driver and network plugin leave in the account.
import type { Clients } from '../../local-cloud/endpoint/clients';

export interface Site {
  /** The name in `kubernetes.io/cluster/<owner>`. */
  owner: string;
  vpcId: string;
  subnetId: string;
  /** The workers' security group. */
  groupId: string;
}

let made = 0;
const newName = () => `k8s-${made++}`;
const tagsOf = ({ owner }: Site) => [{ Key: `kubernetes.io/cluster/${owner}`, Value: 'owned' }];
const tagged = (ResourceType, site: Site) => [{ ResourceType, Tags: tagsOf(site) }];

/** By the kind of resource that removes it. */
export const kubernetesMakes = {
  async 'kubernetes-load-balancer'({ elb, elbv2 }: Clients, site: Site) {
    const common = { Subnets: [site.subnetId], Scheme: 'internal' as const, Tags: tagsOf(site) };
    const Listeners = [{ Protocol: 'TCP', LoadBalancerPort: 80, InstancePort: 30080 }];
    await elb.createLoadBalancer({ ...common, LoadBalancerName: newName(), Listeners, SecurityGroups: [site.groupId] });
    await elbv2.createLoadBalancer({ ...common, Name: newName(), Type: 'network' });
  },
  'kubernetes-target-group': ({ elbv2 }: Clients, site: Site) =>
    elbv2.createTargetGroup({ Name: newName(), Protocol: 'TCP', Port: 30080, VpcId: site.vpcId, Tags: tagsOf(site) }),
  'kubernetes-security-group': ({ ec2 }: Clients, site: Site) =>
    ec2.createSecurityGroup({
      GroupName: newName(),
      Description: 'For a Service',
      VpcId: site.vpcId,
      TagSpecifications: tagged('security-group', site),
    }),
  'kubernetes-interface': ({ ec2 }: Clients, site: Site) =>
    ec2.createNetworkInterface({
      SubnetId: site.subnetId,
      Groups: [site.groupId],
      TagSpecifications: tagged('network-interface', site),
    }),
  'kubernetes-volume': ({ ec2 }: Clients, site: Site) =>
    ec2.createVolume({ AvailabilityZone: 'us-east-1a', Size: 1, TagSpecifications: tagged('volume', site) }),
};

/** A record, and the mark by which external-dns knows it for this cluster's. */
export async function externalDnsMakes({ route53 }: Clients, { owner }: Site, HostedZoneId: string) {
  const name = `${newName()}.${(await route53.getHostedZone({ Id: HostedZoneId })).HostedZone.Name}`;
  const Changes = [
    [name, 'A', '192.0.2.1'],
    [`external-dns-a.${name}`, 'TXT', `"heritage=external-dns,external-dns/owner=${owner}"`],
  ].map(([Name, Type, Value]) => ({
    Action: 'CREATE',
    ResourceRecordSet: { Name, Type, TTL: 60, ResourceRecords: [{ Value }] },
  }));
  await route53.changeResourceRecordSets({ HostedZoneId, ChangeBatch: { Changes } });
}

export async function makeAllAsKubernetes(aws: Clients, site: Site) {
  for (const make of Object.values(kubernetesMakes)) await make(aws, site);
}

/** Where the cluster of this id runs. */
export async function siteOf({ ec2 }: Clients, clusterId: string): Promise<Site> {
  const of = (key: string) => ({
    Filters: [
      { Name: 'tag:slipway:cluster-id', Values: [clusterId] },
      { Name: 'tag:slipway:resource', Values: [key] },
    ],
  });
  const [member] = (await ec2.describeNetworkInterfaces(of('network-interface/control-plane-1'))).NetworkInterfaces;
  const [group] = (await ec2.describeSecurityGroups(of('security-group/worker'))).SecurityGroups;
  return { owner: clusterId, vpcId: member.VpcId, subnetId: member.SubnetId, groupId: group.GroupId };
}
