import type { Duplex } from 'node:stream';
import type { WayOut } from '../../lib/agent/base/host';
import type { MachineSeed } from '../../lib/protocol/machine-config';
import type { Rule } from '../endpoint/rule';
import type { Instance } from './instances';

export interface CommandOutcome {
  exitCode: number;
  output: string;
}

/** What runs on an instance. */
export interface Machine {
  /** Runs `slipway-agent run ID`. */
  run(commandId: string): Promise<CommandOutcome>;
  /** Whether its API server answers a health check at this path, or accepts a connection if there is no path. */
  isHealthy(path?: string): Promise<boolean>;
  /** Connects to its API server. Absent where there is none. */
  connect?(): Promise<Duplex>;
  /** Makes its kubelet stop reporting, or go on. Absent where that cannot be done. */
  setKubeletHung?(hung: boolean): unknown;
  consoleOutput(): string;
  /** Ends it abruptly, as a power cut does. */
  stop(): Promise<void>;
}

/** One kind of machine. */
export interface MachineKind {
  start(instance: Instance, bootParams: MachineSeed, wayOut: WayOut): Machine;
  /** Whether it would get as far as its agent with the bucket alone. Without this, it starts once its way out is open. */
  findsNodeStaged?(instance: Instance, bootParams: MachineSeed): Promise<boolean>;
  /** What the endpoint does for this kind alone. */
  rules?(): Rule[];
  /** Drops the data of a volume that was deleted. */
  forgetVolume(volumeId: string): Promise<void>;
  stop(): Promise<void>;
}

/** The machines that have booted and reach AWS. */
export interface Machines {
  of(instanceId: string): Machine | undefined;
  at(vpcId: string, address: string): Machine | undefined;
  /** The instances whose SSM Agent has registered. */
  managed(): Instance[];
}
