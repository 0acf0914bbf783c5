// Whether a generation has started, for a member whose volume is blank and who finds no founder's record that says so.
import type { ControlPlaneSettings } from '../../protocol/machine-config';
import { NotReady } from '../base/errors';
import { memberName } from '../base/stored';
import { listBackups } from '../base/stored-backups';
import { readJoinInfo } from '../kubernetes/join-info';
import type { EtcdMachine } from './machine';
import { NEVER_VOTED, readStatus, readVote } from './records';

/** A cluster that began empty has backups only of its own etcd. */
async function hasOwnBackups(machine: EtcdMachine, { backup, restoreFrom }: ControlPlaneSettings): Promise<boolean> {
  return backup !== undefined && !restoreFrom && (await listBackups(machine)).length > 0;
}

/**
 * Any one witness is enough. It throws `NotReady` while a peer runs an etcd that may be this generation's, unless that
 * peer is `seated` in an attempt which still lacks its majority.
 */
export async function hasStarted(
  machine: EtcdMachine,
  settings: ControlPlaneSettings,
  seated: string[] = [],
): Promise<boolean> {
  const { generation, startedGeneration, members } = settings;
  if (startedGeneration === generation || (await machine.readLabel())?.voted) return true;

  const [joinInfo, hasBackups, records] = await Promise.all([
    readJoinInfo(machine),
    hasOwnBackups(machine, settings),
    Promise.all(
      members.map(async (member) => {
        const [vote, status] = await Promise.all([readVote(machine, member.name), readStatus(machine, member.name)]);
        return { ...member, vote, status };
      }),
    ),
  ]);
  if (joinInfo?.generation === generation || hasBackups) return true;
  const hasServed = ({ vote, status }: (typeof records)[number]): boolean =>
    vote?.generation === generation || (status?.generation === generation && status.apiReady);
  if (records.some(hasServed)) return true;

  // During a restore, the members of the generation before may still run.
  const isOlder = (record?: { generation: number }): boolean =>
    record !== undefined && record.generation !== NEVER_VOTED && record.generation < generation;
  const strangers = records.filter(
    ({ name, vote, status }) => name !== memberName(machine) && !isOlder(status ?? vote),
  );
  const running = await Promise.all(
    strangers.map(({ name, address }) =>
      seated.includes(name) ? machine.serverAt(address).hasQuorum() : machine.runsEtcd(address),
    ),
  );
  const peer = strangers.find((_, index) => running[index]);
  if (!peer) return false;
  // A founder's etcd runs a moment before its records say so.
  if (generation === 1 && !seated.includes(peer.name) && (await isGrown(machine, peer.address))) return true;
  throw new NotReady(`${peer.name} runs an etcd, and has not yet said of which generation`);
}

async function isGrown(machine: EtcdMachine, address: string): Promise<boolean> {
  const server = machine.serverAt(address);
  return (await server.hasQuorum()) && (await server.members()).length > 1;
}
