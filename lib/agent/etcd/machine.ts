import type { RestoreSource } from '../../protocol/machine-config';
import type { MachineContext } from '../base/context';
import type { Progress } from '../base/progress';
import type { EtcdMember } from './client';
import type { Attempt } from './records';

/** On the etcd volume. It is written before any data, so that data never lacks it. */
export interface VolumeLabel {
  formatVersion: 1;
  clusterId: string;
  generation: number;
  /** This volume has held a vote in the generation. */
  voted?: boolean;
  /** How far its member has come with founding the generation. Absent on other members, and once that is done. */
  founding?: 'claimed' | 'started';
  /** While `claimed`: the attempt in which this volume has a seat. */
  attempt?: Attempt;
}

export interface EtcdServer {
  /** It answers a read that needs a majority. */
  hasQuorum(): Promise<boolean>;
  members(): Promise<Pick<EtcdMember, 'address' | 'learner'>[]>;
}

/**
 * What the decision to resume, found, restore or join needs from a member. ../boot/etcd-tools.ts does it with the real etcd, and a
 * modelled member without it. Every method is safe to repeat.
 */
export interface EtcdMachine extends MachineContext {
  wait: Progress['wait'];
  /** How long it waits for a majority of the first members, before it founds the generation alone. */
  readonly patienceSeconds: number;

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
  /** Starts etcd as one of the attempt's members, from the backup or else empty, and does not wait for the others. */
  found(generation: number, attempt: Attempt, source?: RestoreSource): Promise<void>;
  /** Fails, with etcd's own words, if it keeps exiting. */
  requireNoExits(): Promise<void>;
  /** Ends with a vote in the cluster that a peer serves. */
  join(generation: number): Promise<void>;
  /** Removes the leases that a restored snapshot remembers, a full one's alarm and retired CAs, before any API server starts. */
  dropStaleLeases(): Promise<void>;
}
