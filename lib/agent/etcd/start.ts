// The one decision that can lose a cluster: resume, found, restore or join.
import { Failure } from '../../failure';
import type { ControlPlaneSettings } from '../../protocol/machine-config';
import { memberName } from '../base/stored';
import { seeAttemptThrough, takePart } from './founding';
import { amendLabel } from './label';
import type { EtcdMachine, EtcdServer } from './machine';
import { peerWithQuorum, waitForQuorum } from './quorum';
import {
  type Attempt,
  type Founder,
  firstVoters,
  NEVER_VOTED,
  readFounder,
  readStatus,
  readVote,
  writeVote,
} from './records';

/** Ends with this member voting in a cluster that has a majority. */
export async function startEtcd(machine: EtcdMachine, settings: ControlPlaneSettings): Promise<void> {
  const { generation } = settings;
  await ((await machine.holdsData()) ? machine.resume(generation) : startBlank(machine, settings));
  while (!((await seeAttemptThrough(machine, settings)) && (await hasVote(machine, generation)))) {
    await startBlank(machine, settings);
  }
  await recordVote(machine, generation);
}

/** False if the data is of a member that has no vote: one whose join was cut short, or that was removed. */
async function hasVote(machine: EtcdMachine, generation: number): Promise<boolean> {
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

/** Before any API server, so that data which has been used is never taken for unused. */
async function recordVote(machine: EtcdMachine, generation: number): Promise<void> {
  const [label, founder] = await Promise.all([machine.readLabel(), readFounder(machine, generation)]);
  // Without a record, it may be the founder.
  const isFounder = founder ? founder.member === memberName(machine) : label?.founding !== undefined;
  const mustConfigure = label?.founding === 'started' || (isFounder && founder?.stage !== 'configured');
  await amendLabel(machine, { voted: true, founding: mustConfigure ? 'started' : undefined, attempt: undefined });
  await writeVote(machine, generation, false);
}

async function startBlank(machine: EtcdMachine, settings: ControlPlaneSettings): Promise<void> {
  const { generation } = settings;
  const hadData = await machine.holdsData();
  await machine.setDataAside();
  if (hadData) await amendLabel(machine, { attempt: undefined });

  const part = await takePart(machine, settings);
  if (part.attempt) return found(machine, settings, part.attempt);

  await amendLabel(machine, { founding: undefined, attempt: undefined });
  await admitBlank(machine, generation, part.founder);
  await waitForQuorum(machine, () => peerWithQuorum(machine, generation));
  await machine.join(generation);
}

async function found(
  machine: EtcdMachine,
  { generation, restoreFrom }: ControlPlaneSettings,
  attempt: Attempt,
): Promise<void> {
  if (generation > 1 && !restoreFrom) {
    const message = `Generation ${generation} names no backup to start from.`;
    throw new Failure('NothingToRestore', message, 'Run `slipway restore` again.');
  }
  await amendLabel(machine, { founding: 'claimed', attempt });
  await machine.found(generation, attempt, restoreFrom);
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
  const hadVote = Boolean(
    label?.voted || vote?.generation === generation || firstVoters(founder).includes(name) || hasServed,
  );
  await writeVote(machine, hadVote ? generation : NEVER_VOTED, hadVote);
}
