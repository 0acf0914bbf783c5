import { paginateDescribeInstances } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { CLUSTER_ID_TAG, RESOURCE_TAG } from '../../spec/values/terms';
import type { AgentContext } from './context';
import { NotReady } from './errors';

export interface LiveInstance {
  group?: string;
  address?: string;
}

/** This cluster's machines that EC2 has not ended, by id. */
export async function liveInstances({ config, identity }: AgentContext): Promise<Map<string, LiveInstance>> {
  const Filters = [
    { Name: `tag:${CLUSTER_ID_TAG}`, Values: [config.cluster.id] },
    { Name: 'instance-state-name', Values: ['pending', 'running', 'stopping', 'stopped'] },
  ];
  const found = new Map<string, LiveInstance>();
  for await (const page of paginateDescribeInstances({ client: ec2() }, { Filters })) {
    for (const { InstanceId, Tags, PrivateIpAddress: address } of page.Reservations?.flatMap(
      ({ Instances }) => Instances ?? [],
    ) ?? []) {
      const group = Tags?.find(({ Key }) => Key === RESOURCE_TAG)?.Value?.split('/')[1];
      if (InstanceId) found.set(InstanceId, { group, address });
    }
  }
  // An answer without this very machine is not one to act on.
  if (!found.has(identity.instanceId)) throw new NotReady("EC2 does not list the cluster's machines yet");
  return found;
}
