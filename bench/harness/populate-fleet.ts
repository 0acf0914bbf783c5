// Fills a local cloud with copies of one real cluster, without running their creates.

import { keys } from '../../lib/protocol/layout';
import type { MemberStatus } from '../../lib/protocol/reports';
import { chunks } from '../../lib/resources/shared/pages';
import { machineGroups, memberGroups } from '../../lib/spec/groups';
import { openedCluster } from '../../lib/store/table/cluster-format';
import { clusterItem } from '../../lib/store/table/clusters';
import type { ClusterRecord } from '../../lib/store/table/records';
import { clusterKey } from '../../lib/store/table/schema';
import { type BenchCloud, succeeded } from './cloud';

const ORIGINAL = 'original';
/** The most that one BatchWriteItem takes. */
const BATCH = 25;

export interface Fleet {
  /** Adds copies up to this many clusters, and puts the earlier copies' records back as they were first written, but for `more` in their specs. */
  growTo(size: number, more?: Partial<ClusterRecord['spec']>): Promise<void>;
}

/**
 * A copy has its own record, members' status and Auto Scaling groups, and uses the original's target group. Its groups
 * are empty and it has no other resources, so it is degraded: a sweep makes a healthy cluster's reads and finds fault.
 */
export async function populateFleet(cloud: BenchCloud): Promise<Fleet> {
  const { api, aws, bucket, table, stack } = cloud;
  await succeeded(cloud, await api.create(ORIGINAL, { metadata: { name: ORIGINAL } }));
  const { Item = {} } = await table.get({ TableName: stack.table, Key: clusterKey(ORIGINAL) });
  const record = openedCluster(Item);
  const { AutoScalingGroups: groups = [] } = await aws.autoScaling.describeAutoScalingGroups({});
  const { LaunchTemplate, AvailabilityZones } = groups.find((group) => group.LaunchTemplate) ?? {};
  if (groups.length !== machineGroups(record.spec).length) throw new Error('The cluster to copy lacks a group.');

  const statuses = new Map<string, MemberStatus | undefined>();
  for (const { name } of memberGroups(record.spec))
    statuses.set(name, await bucket.readJson(keys.status(record.id, name)));

  const copyOf = <T>(value: T, number: number): T => {
    const name = `copy-${String(number).padStart(4, '0')}`;
    return JSON.parse(
      JSON.stringify(value).replaceAll(record.id, `${name}-id`).replaceAll(`"${ORIGINAL}"`, `"${name}"`),
    );
  };
  const recordOf = (number: number, more?: object): ClusterRecord => {
    const copy = copyOf(record, number);
    const shared = Object.entries(record.state).filter(([key]) => key.startsWith('target-group/'));
    const spec = { ...copy.spec, ...more };
    return {
      ...copy,
      spec,
      scheduledUpTo: new Date().toISOString(),
      phase: 'degraded',
      state: { ...copy.state, ...Object.fromEntries(shared) },
    };
  };
  const addOutsideTable = async (number: number): Promise<void> => {
    for (const { AutoScalingGroupName, Tags } of copyOf(groups, number)) {
      await aws.autoScaling.createAutoScalingGroup({
        AutoScalingGroupName,
        LaunchTemplate: { LaunchTemplateId: LaunchTemplate?.LaunchTemplateId, Version: LaunchTemplate?.Version },
        AvailabilityZones,
        MinSize: 0,
        MaxSize: 0,
        Tags: Tags?.map(({ Key, Value }) => ({ Key, Value })),
      });
    }
    for (const [member, status] of statuses) {
      // The original's nodes would be taken for stranded ones, and the sweep would start to retire them.
      await bucket.writeJson(keys.status(copyOf(record.id, number), member), copyOf({ ...status, nodes: [] }, number));
    }
  };

  let copies = 0;
  return {
    async growTo(size, more) {
      const numbers = Array.from({ length: size - 1 }, (_, index) => index + 1);
      for (const batch of chunks(numbers, BATCH)) {
        await Promise.all(batch.filter((number) => number > copies).map(addOutsideTable));
        const puts = batch.map((number) => ({ PutRequest: { Item: clusterItem(recordOf(number, more)) } }));
        await table.batchWrite({ RequestItems: { [stack.table]: puts } });
      }
      copies = numbers.length;
    },
  };
}
