// Each machine is a QEMU guest, which boots its instance's user data on a kernel of its own.
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { MachineSeed } from '../../../lib/protocol/machine-config';
import { list } from '../../endpoint/call';
import { AwsError } from '../../endpoint/reply';
import { afterSuccess, type Rule } from '../../endpoint/rule';
import type { Instance, Instances } from '../instances';
import type { Machine, MachineKind } from '../machine';
import { Hub } from './hub';
import { type Surroundings, VmMachine } from './machine';
import { MAX_GUESTS } from './support';

export class VmMachines implements MachineKind {
  private readonly hubs = new Map<string, Hub>();
  private readonly machines = new Map<string, VmMachine>();
  private launching = 0;

  constructor(
    private readonly around: Surroundings,
    private readonly instances: Pick<Instances, 'alive'>,
  ) {}

  start(instance: Instance, bootParams: MachineSeed): Machine {
    const hub = this.hubs.get(instance.vpcId) ?? new Hub();
    this.hubs.set(instance.vpcId, hub);
    const machine = new VmMachine(this.around, instance, bootParams, hub, (id) => this.machines.get(id)?.guest);
    this.machines.set(instance.id, machine);
    return machine;
  }

  rules(): Rule[] {
    return [
      { service: 'ec2', actions: ['RunInstances'], handle: (call, next) => this.launch(call.params, () => next(call)) },
      afterSuccess('ec2', ['AttachVolume'], ({ params: { InstanceId = '', VolumeId = '' } }) =>
        this.machines.get(InstanceId)?.attach(VolumeId),
      ),
      afterSuccess('ec2', ['RebootInstances'], ({ params }) => {
        for (const id of list(params, 'InstanceId')) void this.machines.get(id)?.reboot();
      }),
    ];
  }

  forgetVolume(volumeId: string): Promise<void> {
    return rm(join(this.around.folder, 'volumes', basename(volumeId)), { force: true });
  }

  async stop(): Promise<void> {
    await Promise.all([...this.machines.values()].map((machine) => machine.stop()));
  }

  private async launch<Reply>(params: Record<string, string>, run: () => Promise<Reply>): Promise<Reply> {
    const count = Number(params.MaxCount ?? 1);
    if (this.instances.alive().length + this.launching + count > MAX_GUESTS) {
      const message = `InstanceLimitExceeded: with \`--machines vm\`, at most ${MAX_GUESTS} instances run at once.`;
      throw new AwsError('InstanceLimitExceeded', message);
    }
    this.launching += count;
    try {
      return await run();
    } finally {
      this.launching -= count;
    }
  }
}
