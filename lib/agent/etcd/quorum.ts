import { Failure } from '../../failure';
import { NotReady } from '../base/errors';
import { memberName } from '../base/stored';
import type { EtcdMachine } from './machine';
import { isMajorityLost, type Roll, readRoll, readStatus } from './records';

/** Members that were lost together come back within minutes of each other. */
const QUORUM_SECONDS = 900;

function quorumLost({ config }: EtcdMachine, why: string): Failure {
  return new Failure(
    'EtcdQuorumLost',
    `etcd has no majority: ${why}. Slipway does not start an empty cluster over an old one.`,
    `Restore what the bucket has: \`slipway restore ${config.cluster.name} --at latest --yes\`. Later writes are lost.`,
  );
}

/** The addresses of the other members whose etcd, if it runs, is of this generation. */
async function peersOf(machine: EtcdMachine, generation: number, { votes, unknown }: Roll): Promise<string[]> {
  const own = memberName(machine);
  const addresses = votes.filter(({ member, lost }) => member !== own && !lost).map(({ address }) => address);
  for (const { name, address } of unknown.filter(({ name }) => name !== own)) {
    // There is no generation before the first.
    if (generation === 1 || (await readStatus(machine, name))?.generation === generation) addresses.push(address);
  }
  return addresses;
}

/** The address of another member that is part of a majority. Fails if there can never be one again. */
export async function peerWithQuorum(machine: EtcdMachine, generation: number): Promise<string | undefined> {
  const roll = await readRoll(machine, generation);
  const found = await Promise.any(
    (await peersOf(machine, generation, roll)).map(async (address) =>
      (await machine.serverAt(address).hasQuorum()) ? address : Promise.reject(),
    ),
  ).catch(() => undefined);
  if (found || !isMajorityLost(roll.votes, roll.unknown.length)) return found;

  // A founder writes its vote only once its etcd is up.
  if (roll.votes.length === 0 && (await machine.holdsData())) return undefined;
  const blank = roll.votes.map(({ member, lost }) => lost && member).filter(Boolean);
  throw quorumLost(machine, `the volume of ${blank.join(' and ') || 'every member'} is blank`);
}

export function waitForQuorum<T>(machine: EtcdMachine, check: () => Promise<T | undefined>): Promise<T> {
  const deadline = Date.now() + QUORUM_SECONDS * 1000;
  return machine.wait('a majority of etcd members', Infinity, async () => {
    if (Date.now() > deadline) throw quorumLost(machine, `too few members came back within ${QUORUM_SECONDS} s`);
    const value = await check();
    if (value === undefined) throw new NotReady('too few have started');
    return value;
  });
}
