// Process machines run the real agent and a real control plane, each in namespaces of its own.
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { MachineSeed } from '../../../lib/protocol/machine-config';
import type { Instance } from '../instances';
import type { Machine, MachineKind } from '../machine';
import { ProcessMachine, type Surroundings } from './machine';
import { type Network, startNetwork } from './network';

export class ProcessMachines implements MachineKind {
  private readonly networks = new Map<string, Promise<Network>>();

  constructor(private readonly around: Omit<Surroundings, 'networkOf'>) {}

  start(instance: Instance, bootParams: MachineSeed): Machine {
    return new ProcessMachine({ ...this.around, networkOf: (vpcId) => this.networkOf(vpcId) }, instance, bootParams);
  }

  forgetVolume(volumeId: string): Promise<void> {
    return rm(join(this.around.folder, 'volumes', basename(volumeId)), { recursive: true, force: true, maxRetries: 3 });
  }

  async stop(): Promise<void> {
    await Promise.allSettled([...this.networks.values()].map(async (network) => (await network).stop()));
  }

  private networkOf(vpcId: string): Promise<Network> {
    const network = this.networks.get(vpcId) ?? startNetwork();
    this.networks.set(vpcId, network);
    return network;
  }
}
