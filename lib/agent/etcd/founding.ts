// A generation's first start. The members start etcd together, and the founder's record decides which attempt counts.
// No API server starts, and nobody joins, while that record says `claimed`. So giving an attempt up loses nothing.
import { randomUUID } from 'node:crypto';
import type { ControlPlaneSettings } from '../../protocol/machine-config';
import { NotReady } from '../base/errors';
import { memberName } from '../base/stored';
import { hasStarted } from './history';
import type { EtcdMachine, VolumeLabel } from './machine';
import { type Attempt, type Claim, type Founder, type Peer, readClaim, replaceClaim } from './records';

const START_SECONDS = 900;

/** It has a seat in an attempt, or else the generation has started without it. */
export type Part = { attempt: Attempt } | { attempt?: undefined; founder?: Founder };

function newClaim(machine: EtcdMachine, peers: Peer[], seated: string[]): Required<Founder> {
  const attempt = { id: randomUUID().slice(0, 8), members: peers.map(({ name, address }) => ({ name, address })) };
  return { formatVersion: 1, member: memberName(machine), stage: 'claimed', attempt, seated };
}

const alone = (machine: EtcdMachine): Peer[] => [{ name: memberName(machine), address: machine.identity.address }];

/** A member that founds alone may be restoring a large backup, so it is waited for however long that takes. */
const mayBeGivenUp = (attempt?: Attempt): boolean => attempt !== undefined && attempt.members.length > 1;

/** The record with a seat for this member in it, or nothing while it has to wait. */
function withOwnSeat(
  machine: EtcdMachine,
  founder: Founder,
  label: VolumeLabel | undefined,
  impatient: boolean,
): Required<Founder> | undefined {
  const name = memberName(machine);
  const { attempt, seated = [] } = founder;
  const isListed = attempt ? attempt.members.some((each) => each.name === name) : founder.member === name;
  // A volume that took its seat, and has no data yet, has forgotten no vote.
  const isFree = !seated.includes(name) || label?.attempt?.id === attempt?.id;
  if (attempt && isListed && isFree) return { ...founder, attempt, seated: [...new Set([...seated, name])] };
  return (mayBeGivenUp(attempt) ? impatient : isListed) ? newClaim(machine, alone(machine), [name]) : undefined;
}

/** For a member without data. */
export async function takePart(machine: EtcdMachine, settings: ControlPlaneSettings): Promise<Part> {
  const { generation, restoreFrom } = settings;
  // Replays side by side would not give the same revisions, so one member replays and the others join it.
  const members = restoreFrom?.replay ? alone(machine) : settings.members;
  const label = await machine.readLabel();
  const giveUpAt = Date.now() + machine.patienceSeconds * 1000;

  async function look(): Promise<Part | false> {
    const claim = await readClaim(machine, generation);
    const founder = claim?.founder;
    if (founder && founder.stage !== 'claimed') return { founder };
    const next = founder
      ? withOwnSeat(machine, founder, label, Date.now() > giveUpAt)
      : newClaim(machine, members, [memberName(machine)]);
    if (!next) return false;
    if (await hasStarted(machine, settings, founder?.seated)) return {};
    return (await replaceClaim(machine, generation, claim, next)) ? { attempt: next.attempt } : look();
  }
  return machine.wait('the first members to start etcd', Infinity, look);
}

/** A record that is missing is written again. Nobody knows who had taken a seat, so none is left free. */
async function claimAgain(machine: EtcdMachine, generation: number, { attempt }: VolumeLabel): Promise<void> {
  const seated = attempt?.members.map(({ name }) => name);
  const founder: Founder = { formatVersion: 1, member: memberName(machine), stage: 'claimed', attempt, seated };
  await replaceClaim(machine, generation, undefined, founder);
}

/** For a record that is not of this member's attempt. One that names no attempt may have lost its name. */
async function votesAllTheSame(machine: EtcdMachine, members: Peer[], founder: Founder): Promise<boolean> {
  const address = members.find(({ name }) => name === founder.member)?.address;
  if (founder.attempt || founder.stage === 'claimed' || !address) return false;
  const server = machine.serverAt(address);
  if (!(await server.hasQuorum())) throw new NotReady(`${founder.member} has no majority`);
  return (await server.members()).some((each) => each.address === machine.identity.address);
}

/**
 * For a member whose etcd has been started. If it has a seat in an attempt, this ends once the generation has started.
 * False if that attempt was given up, and the member so has data that nobody has used.
 */
export async function seeAttemptThrough(machine: EtcdMachine, settings: ControlPlaneSettings): Promise<boolean> {
  const { generation, restoreFrom, members } = settings;
  const name = memberName(machine);
  const label = await machine.readLabel();
  const hasClaimed = label?.founding === 'claimed';
  let giveUpAt = Date.now() + machine.patienceSeconds * 1000;

  /** Gives whether it has changed the record. */
  async function advance(claim: Claim): Promise<boolean> {
    const { founder } = claim;
    if (await machine.serverAt(machine.identity.address).hasQuorum()) {
      giveUpAt = Infinity;
      if (restoreFrom) await machine.dropStaleLeases();
      return replaceClaim(machine, generation, claim, { ...founder, member: name, stage: 'started' });
    }
    await machine.requireNoExits();
    if (!mayBeGivenUp(founder.attempt) || Date.now() < giveUpAt) return false;
    // The record was lost and written again, and is wrong. etcd will show whether this member has a vote.
    if (await hasStarted(machine, settings, founder.seated)) {
      return replaceClaim(machine, generation, claim, { ...founder, stage: 'started' });
    }
    machine.log(`Too few members came within ${machine.patienceSeconds} s, so this one starts etcd alone.`);
    return replaceClaim(machine, generation, claim, newClaim(machine, alone(machine), []));
  }

  async function look(): Promise<{ counts: boolean } | false> {
    const claim = await readClaim(machine, generation);
    if (!claim) return hasClaimed ? claimAgain(machine, generation, label).then(look) : { counts: true };
    const { founder } = claim;
    const isOwn = founder.attempt ? founder.attempt.id === label?.attempt?.id : founder.member === name;
    if (!isOwn) return { counts: !hasClaimed || (await votesAllTheSame(machine, members, founder)) };
    if (founder.stage !== 'claimed') return { counts: true };
    return (await advance(claim)) && look();
  }
  return (await machine.wait('a majority of the first members', START_SECONDS, look)).counts;
}
