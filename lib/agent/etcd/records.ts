// What members tell each other about etcd, through the bucket. A record that is missing says nothing.
import { keys } from '../../protocol/layout';
import type { Member } from '../../protocol/machine-config';
import type { MemberStatus } from '../../protocol/reports';
import type { MachineContext } from '../base/context';
import { memberName, readSettings } from '../base/stored';

export interface Founder {
  formatVersion: 1;
  member: string;
  /** From `started` on the generation may hold writes, and nobody founds it again. */
  stage: 'claimed' | 'started' | 'configured';
}

export interface Vote {
  formatVersion: 1;
  member: string;
  address: string;
  /** `NEVER_VOTED` if the member is blank, and knows of no vote that it had. */
  generation: number;
  /** The member voted in this generation, and has since found its volume blank. */
  lost: boolean;
}

export const NEVER_VOTED = 0;

export function readFounder({ bucket, config }: MachineContext, generation: number): Promise<Founder | undefined> {
  return bucket.readJson(keys.founder(config.cluster.id, generation));
}

/** Writes the record unless there is one, so exactly one member's write succeeds. Gives the winner's record. */
export async function claimFounding(
  machine: MachineContext,
  generation: number,
  stage: Founder['stage'] = 'claimed',
): Promise<Founder | undefined> {
  const claim: Founder = { formatVersion: 1, member: memberName(machine), stage };
  const key = keys.founder(machine.config.cluster.id, generation);
  return (await machine.bucket.writeJson(key, claim, { ifAbsent: true })) ? claim : readFounder(machine, generation);
}

export async function updateFounder(
  machine: MachineContext,
  generation: number,
  stage: Founder['stage'],
): Promise<void> {
  const founder: Founder = { formatVersion: 1, member: memberName(machine), stage };
  await machine.bucket.writeJson(keys.founder(machine.config.cluster.id, generation), founder);
}

export function readVote({ bucket, config }: MachineContext, member: string): Promise<Vote | undefined> {
  return bucket.readJson(keys.vote(config.cluster.id, member));
}

export function readStatus({ bucket, config }: MachineContext, member: string): Promise<MemberStatus | undefined> {
  return bucket.readJson(keys.status(config.cluster.id, member));
}

export interface Roll {
  /** Of this generation. A member with another's may still be running an older etcd. */
  votes: Vote[];
  /** The members that have no record at all. Their volumes may hold the data. */
  unknown: Member[];
}

export async function readRoll(machine: MachineContext, generation: number): Promise<Roll> {
  const { members } = await readSettings(machine);
  const votes = await Promise.all(members.map(({ name }) => readVote(machine, name)));
  return {
    votes: votes.filter((vote): vote is Vote => vote?.generation === generation),
    unknown: members.filter((_, index) => !votes[index]),
  };
}

export async function writeVote(machine: MachineContext, generation: number, lost: boolean): Promise<void> {
  const { identity, config, bucket } = machine;
  const vote: Vote = { formatVersion: 1, member: memberName(machine), address: identity.address, generation, lost };
  await bucket.writeJson(keys.vote(config.cluster.id, vote.member), vote);
}

/** For a generation that has started. Each of the `unknown` members counts as one that has its data. */
export function isMajorityLost(votes: Vote[], unknown = 0): boolean {
  return votes.filter(({ lost }) => lost).length * 2 >= votes.length + unknown;
}
