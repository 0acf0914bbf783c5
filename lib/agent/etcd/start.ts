// The one decision that can lose a cluster: resume, found, restore or join.
import { Failure } from '../../failure';
import type { ControlPlaneSettings } from '../../protocol/machine-config';
import { memberName } from '../base/stored';
import { hasStarted } from './history';
import { amendLabel } from './label';
import type { EtcdMachine, EtcdServer } from './machine';
import { peerWithQuorum, waitForQuorum } from './quorum';
import {
  claimFounding,
  type Founder,
  NEVER_VOTED,
  readFounder,
  readStatus,
  readVote,
  updateFounder,
  writeVote,
} from './records';

const START_SECONDS = 600;

/** Ends with this member voting in a cluster that has a majority. */
export async function startEtcd(machine: EtcdMachine, settings: ControlPlaneSettings): Promise<void> {
  const { generation } = settings;
  if (!((await machine.holdsData()) && (await resume(machine, generation)))) await startBlank(machine, settings);
  while (!(await takeSeat(machine, settings))) await startBlank(machine, settings);
}

/** Records this member's vote. False if it was founding, lost its claim meanwhile, and so has data that nobody has used. */
async function takeSeat(machine: EtcdMachine, { generation, restoreFrom }: ControlPlaneSettings): Promise<boolean> {
  await machine.wait('etcd', START_SECONDS, () => machine.serverAt(machine.identity.address).hasQuorum());
  const hasClaimed = (await machine.readLabel())?.founding === 'claimed';
  const founder = await (hasClaimed ? claimFounding(machine, generation) : readFounder(machine, generation));
  const isFounder = founder?.member === memberName(machine);
  if (hasClaimed && !isFounder) return false;

  const isFounding = isFounder && founder.stage === 'claimed';
  if (isFounding && restoreFrom) await machine.dropStaleLeases();
  // First, so that data which another member may join is never taken for unused.
  await amendLabel(machine, { voted: true, ...((hasClaimed || isFounding) && { founding: 'started' }) });
  await writeVote(machine, generation, false);
  if (isFounding) await updateFounder(machine, generation, 'started');
  return true;
}

/** False if the data is of a member that has no vote: one whose join was cut short, or that was removed. */
async function resume(machine: EtcdMachine, generation: number): Promise<boolean> {
  await machine.resume(generation);
  const own = machine.serverAt(machine.identity.address);
  const hasVoteAt = async (server: EtcdServer): Promise<boolean> =>
    (await server.members()).some(({ address, learner }) => address === machine.identity.address && !learner);

  return (
    await waitForQuorum(machine, async () => {
      if ((await own.hasQuorum()) && (await hasVoteAt(own))) return { votes: true };
      const peer = await peerWithQuorum(machine, generation);
      return peer && !(await hasVoteAt(machine.serverAt(peer))) ? { votes: false } : undefined;
    })
  ).votes;
}

async function startBlank(machine: EtcdMachine, settings: ControlPlaneSettings): Promise<void> {
  await machine.setDataAside();
  await amendLabel(machine, { founding: undefined });
  const name = memberName(machine);
  const { generation } = settings;

  const role = await machine.wait('the first member to start etcd', Infinity, async () => {
    const founder = await readFounder(machine, generation);
    if (founder && founder.stage !== 'claimed') return { founds: false, founder };
    if (founder && founder.member !== name) return false;
    if (await hasStarted(machine, settings)) return { founds: false };
    // No API server starts, and nobody joins, while the stage is `claimed`. So founding again loses nothing.
    const winner = await claimFounding(machine, generation);
    return winner?.member === name && winner.stage === 'claimed' && { founds: true };
  });
  if (role.founds) return found(machine, settings);

  await admitBlank(machine, generation, role.founder);
  await waitForQuorum(machine, () => peerWithQuorum(machine, generation));
  await machine.join(generation);
}

async function found(machine: EtcdMachine, { generation, restoreFrom }: ControlPlaneSettings): Promise<void> {
  if (generation > 1 && !restoreFrom) {
    const message = `Generation ${generation} names no backup to start from.`;
    throw new Failure('NothingToRestore', message, 'Run `slipway restore` again.');
  }
  await amendLabel(machine, { founding: 'claimed' });
  await machine.found(generation, restoreFrom?.backupId);
}

/** Tells the others not to wait for this volume. It counts against the majority only if it once had a vote. */
async function admitBlank(machine: EtcdMachine, generation: number, founder?: Founder): Promise<void> {
  const name = memberName(machine);
  const [label, vote, status] = await Promise.all([
    machine.readLabel(),
    readVote(machine, name),
    readStatus(machine, name),
  ]);
  const hasServed = status?.generation === generation && status.apiReady;
  const hadVote = Boolean(label?.voted || vote?.generation === generation || founder?.member === name || hasServed);
  await writeVote(machine, hadVote ? generation : NEVER_VOTED, hadVote);
}
