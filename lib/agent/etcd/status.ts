// etcd's members, their sizes and the alarms, as one member sees them.
import type { EtcdStatus } from '../../protocol/etcd-space';
import type { AgentContext } from '../base/context';
import { Etcd, type ServerState } from './client';
import { defragProblem } from './defrag-record';

const stateOf = (etcd: Etcd): Promise<ServerState | undefined> => etcd.state().catch(() => undefined);

export async function etcdStatus(agent: AgentContext): Promise<EtcdStatus> {
  const own = new Etcd(agent);
  const [quorum, state] = await Promise.all([own.hasQuorumDespiteAlarms(), stateOf(own)]);
  // Without a majority etcd does not even list its members.
  const listed = quorum ? await own.members() : [];
  const members = listed.map(async ({ name, address, learner }) => {
    const etcd = new Etcd(agent, address);
    const [healthy, its] = await Promise.all([etcd.hasQuorum(), address === own.address ? state : stateOf(etcd)]);
    return { name: name || address, healthy, learner, space: its?.space };
  });
  const alarms = state?.alarms.map(({ type, memberId }) => ({
    type,
    member: listed.find(({ id }) => BigInt(`0x${id}`) === BigInt(memberId))?.name,
  }));
  return {
    quorum,
    members: await Promise.all(members),
    alarms,
    defragProblem: await defragProblem(agent),
  };
}
