import { Failure } from '../../failure';
import { newerAgentHint } from '../../protocol/agent-features';
import {
  COMMAND_ID_PATTERN,
  type CommandRequest,
  type CommandResult,
  type CommandStarted,
  type Verb,
  type Verbs,
} from '../../protocol/commands';
import { keys } from '../../protocol/layout';
import type { LeaseMark } from '../../protocol/machine-config';
import type { MachineContext } from './context';
import { causeOf, isRetryable, NotReady } from './errors';
import { withPatience } from './progress';
import { controlPlaneOf } from './stored';

/** Throws `LeaseLost` once the command's operation has been cancelled or replaced. A long verb asks as it goes. */
export type LeaseCheck = () => Promise<void>;

export type VerbTable<Agent> = {
  [V in Verb]: (agent: Agent, args: Verbs[V]['args'], checkLease: LeaseCheck) => Promise<Verbs[V]['result']>;
};

/** These change the same objects, so a late one must not overlap its successor. */
const ONE_AT_A_TIME: Verb[] = ['addons', 'prepare-upgrade', 'finish-upgrade'];

/** Runs a command once, however often it is sent, and stores a result for every outcome. */
export async function runCommand<Agent extends MachineContext>(
  agent: Agent,
  id: string,
  verbs: VerbTable<Agent>,
): Promise<CommandResult> {
  if (!new RegExp(COMMAND_ID_PATTERN).test(id)) throw new Error(`${JSON.stringify(id)} is not a command's id.`);
  const { bucket, config, identity } = agent;
  const key = keys.commandResult(config.cluster.id, id);
  const head = { formatVersion: 1, id, instanceId: identity.instanceId } as const;

  return agent.alone(`command/${id}`, async () => {
    const earlier = await withPatience(() => bucket.readJson<CommandResult>(key));
    if (earlier && (earlier.status === 'succeeded' || !earlier.retryable)) return earlier;

    const result = await perform(agent, id, verbs).then(
      (value): CommandResult => ({ ...head, status: 'succeeded', result: value }),
      (error: unknown): CommandResult => {
        const retryable = isRetryable(error);
        return {
          ...head,
          status: 'failed',
          error: causeOf(error, retryable ? 'NotReady' : 'CommandFailed'),
          retryable,
        };
      },
    );
    await withPatience(() => bucket.writeJson(key, result));
    return result;
  });
}

type Outcome = Promise<Verbs[Verb]['result']>;

async function perform<Agent extends MachineContext>(
  agent: Agent,
  id: string,
  verbs: VerbTable<Agent>,
): Promise<Awaited<Outcome>> {
  controlPlaneOf(agent.config);
  // Before the request is read: a sender that has withdrawn it and sees no mark knows that it will never run.
  const started: CommandStarted = { formatVersion: 1, instanceId: agent.identity.instanceId };
  await agent.bucket.writeJson(keys.commandStarted(agent.config.cluster.id, id), started);
  const request = await agent.bucket.readJson<CommandRequest>(keys.commandRequest(agent.config.cluster.id, id));
  if (!request) throw new Failure('CommandNotFound', `The bucket has no command ${id}.`, 'Start the operation again.');
  if (request.formatVersion !== 1 || !Object.hasOwn(verbs, request.verb)) {
    const message = `The agent on ${agent.identity.instanceId} does not know ${request.verb} in format ${request.formatVersion}.`;
    throw new Failure('UnknownCommand', message, `${newerAgentHint(agent.config.cluster.name)}.`);
  }
  if (request.expiresAt && Date.parse(request.expiresAt) < Date.now()) {
    const message = `Command ${id} expired at ${request.expiresAt}, before it reached ${agent.identity.instanceId}.`;
    throw new Failure('CommandExpired', message, "Check the machine's SSM Agent and its clock.");
  }
  if (!agent.hasCredentials()) throw new NotReady(`${agent.config.group} is still booting`);

  const run = async (): Promise<Awaited<Outcome>> => {
    await checkLease(agent, request);
    const verb = verbs[request.verb] as (agent: Agent, args: unknown, again: LeaseCheck) => Outcome;
    // A lease that cannot be read ends nothing that has begun.
    return verb(agent, request.args, () =>
      checkLease(agent, request).catch((error: unknown) => {
        if (error instanceof Failure) throw error;
      }),
    );
  };
  return ONE_AT_A_TIME.includes(request.verb) ? agent.alone('change', run) : run();
}

async function checkLease({ bucket, config }: MachineContext, { id, lease }: CommandRequest): Promise<void> {
  if (lease === undefined) return;
  const newest = (await bucket.readJson<LeaseMark>(keys.lease(config.cluster.id)))?.number ?? 0;
  if (lease >= newest) return;
  const message = `Command ${id} belongs to lease ${lease}, and a newer operation holds lease ${newest}.`;
  throw new Failure('LeaseLost', message, 'See `slipway operations`.');
}
