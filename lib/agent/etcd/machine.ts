import type { MachineContext } from '../base/context';
import type { Progress } from '../base/progress';
import type { EtcdMember } from './client';

/** On the etcd volume. It is written before any data, so that data never lacks it. */
export interface VolumeLabel {
  formatVersion: 1;
  clusterId: string;
  generation: number;
  /** This volume has held a vote in the generation. */
  voted?: boolean;
  /** How far its member has come with founding the generation. Absent on other members, and once that is done. */
  founding?: 'claimed' | 'started';
}

export interface EtcdServer {
  /** It answers a read that needs a majority. */
  hasQuorum(): Promise<boolean>;
  members(): Promise<Pick<EtcdMember, 'address' | 'learner'>[]>;
}

/**
 * What the decision to resume, found, restore or join needs from a member. ./tools.ts does it with the real etcd, and a
 * modelled member without it. Every method is safe to repeat.
 */
export interface EtcdMachine extends MachineContext {
  wait: Progress['wait'];

  readLabel(): Promise<VolumeLabel | undefined>;
  writeLabel(label: VolumeLabel): Promise<void>;
  holdsData(): Promise<boolean>;
  /** Stops the control plane, and leaves no data in etcd's way. */
  setDataAside(): Promise<void>;

  serverAt(address: string): EtcdServer;
  /** An etcd runs there, of whichever generation, with a majority or without. */
  runsEtcd(address: string): Promise<boolean>;

  /** Starts etcd on the volume's data. */
  resume(generation: number): Promise<void>;
  /** Starts an etcd whose only member this is: from the backup, or else empty. */
  found(generation: number, backupId?: string): Promise<void>;
  /** Ends with a vote in the cluster that a peer serves. */
  join(generation: number): Promise<void>;
  /** Removes the leases that a restored snapshot remembers, and a full one's alarm, before any API server starts. */
  dropStaleLeases(): Promise<void>;
}
