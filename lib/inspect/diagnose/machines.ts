// Reading the few machines that tell most, so that calls and bytes do not grow with the cluster.
import { GetConsoleOutputCommand } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { unless } from '../../aws/errors';
import { instanceArn, keys } from '../../protocol/layout';
import type { BootReport } from '../../protocol/reports';
import type { ReadContext } from '../../resources/shared/resource';
import type { Listed } from '../../store/bucket/bucket';
import { readBoot } from '../machines/reports';
import type { Collector } from './collector';
import { type Evidence, isMember, type MachineEvidence } from './evidence';

const LIMITS = { named: 4, unready: 8, gone: 3, ready: 1 };
/** Machines write their own files, which may hold anything. */
const MAX_FILE_BYTES = 512 * 1024;
const MAX_SOURCES = 10;

type Known = Pick<Evidence, 'groups' | 'statuses' | 'operation'>;

/** One of each group in turn, so that a large group does not hide a small one. */
function spread(machines: MachineEvidence[]): MachineEvidence[] {
  const counts = new Map<string | undefined, number>();
  const ranked = machines.map((machine) => {
    const turn = counts.get(machine.group) ?? 0;
    counts.set(machine.group, turn + 1);
    return { machine, turn };
  });
  return ranked.sort((a, b) => a.turn - b.turn).map(({ machine }) => machine);
}

/** Every member, those that the error names, workers that are not ready, some that have gone, and one that is well. */
export function chooseMachines(
  { groups, statuses = [], operation }: Known,
  files: Listed[],
): { chosen: MachineEvidence[]; leftOut: number } {
  const all = new Map<string, MachineEvidence>();
  for (const { name, instances } of groups ?? []) {
    for (const { id, lifecycleState } of instances) all.set(id, { id, group: name, state: lifecycleState, logs: {} });
  }
  const current = [...all.values()];
  for (const { key } of files.toSorted((a, b) => b.modifiedAt.getTime() - a.modifiedAt.getTime())) {
    const id = /instance\/(i-[0-9a-f]+)\//.exec(key)?.[1];
    if (id && !all.has(id)) all.set(id, { id, state: groups ? 'Gone' : 'Unknown', logs: {} });
  }
  const nodes = statuses.find((status) => status.nodes)?.nodes ?? [];
  const ready = new Set(nodes.filter((node) => node.ready).map(({ instanceId }) => instanceId));
  const named = operation?.error?.message.match(/\bi-[0-9a-f]+\b/g) ?? [];
  const workers = spread(current.filter((machine) => !isMember(machine)));
  const chosen = new Set([
    ...current.filter(isMember),
    ...[...new Set(named)].flatMap((id) => all.get(id) ?? []).slice(0, LIMITS.named),
    ...workers.filter(({ id }) => !ready.has(id)).slice(0, LIMITS.unready),
    ...[...all.values()].filter(({ group }) => !group).slice(0, groups ? LIMITS.gone : LIMITS.unready),
    ...workers.filter(({ id }) => ready.has(id)).slice(0, LIMITS.ready),
  ]);
  return { chosen: [...chosen], leftOut: all.size - chosen.size };
}

async function consoleOutput(InstanceId: string): Promise<string> {
  const ask = (Latest?: true) => ec2().send(new GetConsoleOutputCommand({ InstanceId, Latest }));
  // Only Nitro machines give their latest output. Others give what was kept shortly after their start.
  const { Output } = (await unless(ask(true), 'UnsupportedOperation')) ?? (await ask());
  if (!Output) throw new Error('EC2 has none');
  return Buffer.from(Output, 'base64').toString();
}

/** `files` is the listing of the machines' folder, if there is one. */
export async function readMachine(
  context: ReadContext,
  machine: MachineEvidence,
  files: Listed[] | undefined,
  collector: Collector,
): Promise<MachineEvidence> {
  const { id } = machine;
  const arn = instanceArn(context.cluster.stack, id);
  const listed = (key: string): Listed | undefined => {
    const file = files?.find((each) => each.key === key);
    if (file && file.bytes > MAX_FILE_BYTES) throw new Error(`${file.bytes} bytes are more than the agent writes`);
    return file;
  };
  const bootReport = async (): Promise<BootReport | null> => {
    listed(keys.boot(context.cluster.id, arn));
    return (await readBoot(context, id)) ?? null;
  };
  const sentLogs = async (): Promise<Pick<MachineEvidence, 'logs' | 'logsSentAt'>> => {
    const key = keys.logs(context.cluster.id, arn);
    const logsSentAt = listed(key)?.modifiedAt.toISOString();
    const logs = await context.bucket.readJson<object>(key);
    if (!logs) throw new Error('it has sent none');
    const texts = Object.entries(logs).filter(([, text]) => typeof text === 'string');
    return { logs: Object.fromEntries(texts.slice(0, MAX_SOURCES)), logsSentAt };
  };
  const [boot, logs, console] = await Promise.all([
    collector.attempt(`The boot phases of ${id}`, bootReport),
    collector.attempt(`The logs of ${id}`, sentLogs),
    collector.attempt(`The console output of ${id}`, () => consoleOutput(id)),
  ]);
  return { ...machine, ...logs, boot, console };
}
