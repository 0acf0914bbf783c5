import { messageOf } from '../../failure';
import { keys } from '../../protocol/layout';
import type { AgentContext } from '../base/context';
import { NotReady } from '../base/errors';
import { BucketLock } from '../base/locks';
import { memberName } from '../base/stored';
import { Etcd, type EtcdMember, peerUrl } from './client';
import type { EtcdMachine } from './machine';
import { writeEtcdPod } from './pod';
import { peerWithQuorum } from './quorum';
import { readRoll, type Vote, writeVote } from './records';

const LOCK_SECONDS = 60;
const TRY_FOR_SECONDS = 600;

/**
 * Who must go before a member with a blank volume can join: its own former self, whatever a failed join left, first
 * members that never came, and others whose data is gone. One that is merely down keeps its place, because its volume
 * will bring it back.
 */
export function deadMembers(
  members: EtcdMember[],
  ownAddress: string,
  votes: Vote[],
  answering: Set<string>,
): EtcdMember[] {
  const hasNoData = ({ address, hasRun }: EtcdMember): boolean =>
    (!hasRun || votes.some((vote) => vote.lost && vote.address === address)) && !answering.has(address);
  return members.filter(
    (member) => member.address === ownAddress || member.learner || !member.name || hasNoData(member),
  );
}

/** Joins as a learner, which has no vote and so cannot cost the cluster its majority, and is promoted once in step. */
export async function joinEtcd(agent: AgentContext, machine: EtcdMachine, generation: number): Promise<void> {
  const name = memberName(agent);
  const { address } = agent.identity;
  const lock = new BucketLock(agent.bucket, keys.membershipLock(agent.config.cluster.id), name, LOCK_SECONDS);
  await machine.wait('its turn to join etcd', Infinity, () => lock.take());

  /** Each try holds the lock, and looks at the members afresh through one that has a majority. */
  const step = <T>(what: string, work: (peer: Etcd, members: EtcdMember[]) => Promise<T | false>): Promise<T> =>
    machine.wait(what, TRY_FOR_SECONDS, async () => {
      await lock.keep();
      const peerAddress = await peerWithQuorum(machine, generation);
      if (!peerAddress) throw new NotReady('etcd has no majority');
      const peer = new Etcd(agent, peerAddress);
      return work(peer, await peer.members());
    });

  try {
    await step('dead etcd members to be removed', async (peer, members) => {
      const answering = new Set<string>();
      for (const each of members) if (await new Etcd(agent, each.address).hasQuorum()) answering.add(each.address);
      const [dead] = deadMembers(members, address, (await readRoll(agent, generation)).votes, answering);
      if (!dead) return true;
      agent.log(`Removing the dead etcd member ${dead.name || dead.address}.`);
      await lock.keep();
      await peer.ctl(['member', 'remove', dead.id]);
      return false;
    });

    const peers = await step('etcd to accept a new member, which needs all others up', async (peer, members) => {
      if (!members.some((member) => member.address === address)) {
        await peer.ctl(['member', 'add', name, '--learner', `--peer-urls=${peerUrl(address)}`]);
      }
      return members.filter((member) => member.address !== address);
    });
    await writeEtcdPod(agent, generation, 'existing', peers);

    await step('its etcd to catch up', async (peer, members) => {
      const own = members.find((member) => member.address === address);
      if (!own?.name) return false;
      if (own.learner) await peer.ctl(['member', 'promote', own.id]);
      return true;
    });
    await writeVote(agent, generation, false);
  } finally {
    await lock.release().catch((error) => agent.log(`The membership lock is left to run out: ${messageOf(error)}`));
  }
}
