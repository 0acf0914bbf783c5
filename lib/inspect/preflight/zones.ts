import { DescribeAvailabilityZonesCommand, DescribeInstanceTypeOfferingsCommand } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { emptyAnswer } from '../../aws/errors';
import { filter } from '../../resources/shared/ec2-kind';
import { allPages } from '../../resources/shared/pages';
import { machineGroups } from '../../spec/groups';
import type { ClusterSpec } from '../../spec/schema';
import { planZones } from '../../spec/subnets';
import { tryCheck } from './findings';
import type { Findings, PreflightInput } from './types';

/** Zones that offer more of the spec's types come first, since an old zone may have none of them. */
async function byOfferings(spec: ClusterSpec, zones: string[], findings: Findings): Promise<string[]> {
  const types = [...new Set(machineGroups(spec).flatMap(({ instanceTypes }) => instanceTypes))];
  let offered: (string | undefined)[] = [];
  await tryCheck(findings, 'which zones suit the instance types best', async () => {
    offered = await allPages(async (NextToken) => {
      const query = {
        LocationType: 'availability-zone' as const,
        Filters: [filter('instance-type', ...types)],
        NextToken,
      };
      const reply = await ec2().send(new DescribeInstanceTypeOfferingsCommand(query));
      return { items: reply.InstanceTypeOfferings?.map(({ Location }) => Location), next: reply.NextToken };
    });
  });
  const count = (zone: string): number => offered.filter((each) => each === zone).length;
  return zones.toSorted((a, b) => count(b) - count(a));
}

export async function resolveZones({ spec, resolved, stack }: PreflightInput, findings: Findings): Promise<string[]> {
  const earlier = resolved?.zones ?? [];
  const { AvailabilityZones = [] } = await ec2().send(new DescribeAvailabilityZonesCommand({}));
  if (!AvailabilityZones.length) throw emptyAnswer('DescribeAvailabilityZones');
  const usable = AvailabilityZones.filter(
    ({ State, ZoneType = 'availability-zone' }) => State === 'available' && ZoneType === 'availability-zone',
  )
    .flatMap(({ ZoneName }) => ZoneName ?? [])
    .sort();

  const chooses = planZones(spec, usable, earlier).length > planZones(spec, [], earlier).length;
  const zones = planZones(spec, chooses ? await byOfferings(spec, usable, findings) : usable, earlier);
  const path = !spec.network.zones && spec.network.subnets.length ? 'spec.network.subnets' : 'spec.network.zones';
  // A zone that the cluster already uses may be having an outage, which must not block a repair.
  for (const zone of zones.filter((each) => !usable.includes(each) && !earlier.includes(each))) {
    findings.problems.push({
      path,
      message: `${zone} is not an available zone of this account: it has ${usable.join(', ')}`,
    });
  }
  if (!zones.length) findings.problems.push({ path, message: `AWS lists no available zone in ${stack.region}` });
  return zones;
}
