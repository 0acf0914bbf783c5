// A member attaches its own etcd volume, through EC2's API. In a new cluster it is ready for the volume before its NAT
// gateway gives it a way there, so the workflow attaches it instead.

import { AttachVolumeCommand } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { isError } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { isNewCluster, type Run, type Task, type TaskContext } from '../../engine/task';
import { messageOf } from '../../failure';
import { groupsOf } from '../../inspect/machines/instances';
import { ETCD_DEVICE } from '../../protocol/machine-config';
import { tablesWithEndpoint } from '../../resources/network/s3-endpoint';
import { SETTLE_SECONDS } from '../../resources/shared/create-once';
import { onOwned } from '../../resources/shared/permissions';
import { done, type Outcome, pending } from '../../resources/shared/resource';
import { type MachineGroup, memberGroups } from '../../spec/groups';
import type { StackSettings } from '../../stack-settings';
import { servingMachines } from '../shared/boots';

/** Whatever keeps this from working, the member then does it itself. */
async function attach(context: TaskContext, member: MachineGroup): Promise<Outcome> {
  const InstanceId = servingMachines([member], await groupsOf(context))[0]?.id;
  const VolumeId = context.state[`etcd-volume/${member.name}`]?.id;
  if (!InstanceId || !VolumeId) return done;
  try {
    await ec2().send(new AttachVolumeCommand({ InstanceId, VolumeId, Device: ETCD_DEVICE }));
  } catch (error) {
    const isEarly = isError(error, 'IncorrectState', 'IncorrectInstanceState', 'InvalidInstanceID.NotFound');
    if (isEarly && context.waited < SETTLE_SECONDS) return pending(`${InstanceId} to be running`);
    context.report(`${VolumeId} is left to ${InstanceId}: ${messageOf(error)}`);
  }
  return done;
}

export function attachTasks(run: Run): Task[] {
  if (!isNewCluster(run) || tablesWithEndpoint(run.cluster).length === 0) return [];
  return memberGroups(run.cluster.spec).map((member) => ({
    key: `attach/${member.name}`,
    label: `Attach the etcd volume of ${member.name}`,
    needs: [`machines/${member.name}`],
    poll: (context) => attach(context, member),
  }));
}

export const attachPermission = (stack: StackSettings): Permission => onOwned(stack, 'ec2:AttachVolume');
