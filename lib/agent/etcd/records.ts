// What members tell each other about etcd, through the bucket. A record that is missing says nothing.
import { keys } from '../../protocol/layout';
import type { Member } from '../../protocol/machine-config';
import type { MemberStatus } from '../../protocol/reports';
import type { MachineContext } from '../base/context';
import { memberName, readSettings } from '../base/stored';

export type Peer = Pick<Member, 'name' | 'address'>;

/** One try at founding a generation, by etcd's static bootstrap. Its etcd refuses the members of any other. */
export interface Attempt {
  id: string;
  /** etcd's first members. */
  members: Peer[];
}

export interface Founder {
  formatVersion: 1;
  /** From `started` on, the member that configures the cluster. */
  member: string;
  /** From `started` on the generation may hold writes, and nobody founds it again. */
  stage: 'claimed' | 'started' | 'configured';
  /** Absent in a record that was written again after its loss, or by the first release's agent, which founds alone. */
  attempt?: Attempt;
  /** The attempt's members that have taken their seat. Each seat is for one volume, which remembers how it voted. */
  seated?: string[];
}

/** The founder's record as it was read, for a write that must not overtake another's. */
export interface Claim {
  founder: Founder;
  etag: string;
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

export async function readClaim({ bucket, config }: MachineContext, generation: number): Promise<Claim | undefined> {
  const object = await bucket.read(keys.founder(config.cluster.id, generation));
  return object && { founder: JSON.parse(object.body.toString()), etag: object.etag };
}

/** False if the record has changed since `seen`. */
export async function replaceClaim(
  machine: MachineContext,
  generation: number,
  seen: Claim | undefined,
  founder: Founder,
): Promise<boolean> {
  const key = keys.founder(machine.config.cluster.id, generation);
  if (await machine.bucket.writeJson(key, founder, seen ? { ifMatch: seen.etag } : { ifAbsent: true })) return true;
  // A write that was sent twice is refused the second time.
  return JSON.stringify(await readFounder(machine, generation)) === JSON.stringify(founder);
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

export async function markConfigured(machine: MachineContext, generation: number, before?: Founder): Promise<void> {
  const founder: Founder = { ...before, formatVersion: 1, member: memberName(machine), stage: 'configured' };
  await machine.bucket.writeJson(keys.founder(machine.config.cluster.id, generation), founder);
}

/** The members whose volumes have had a vote since the generation was founded. */
export function firstVoters(founder: Founder | undefined): string[] {
  return founder ? (founder.seated ?? [founder.member]) : [];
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
  /** The members that have no record at all, or have founded and not yet said so. Their volumes may hold the data. */
  unknown: Member[];
}

export async function readRoll(machine: MachineContext, generation: number): Promise<Roll> {
  const [{ members }, founder] = await Promise.all([readSettings(machine), readFounder(machine, generation)]);
  const votes = await Promise.all(members.map(({ name }) => readVote(machine, name)));
  const isUnknown = ({ name }: Member, vote?: Vote): boolean =>
    !vote || (vote.generation !== generation && firstVoters(founder).includes(name));
  return {
    votes: votes.filter((vote): vote is Vote => vote?.generation === generation),
    unknown: members.filter((member, index) => isUnknown(member, votes[index])),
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
