// The agent's commands, on a modelled member.
import { causeOf, isRetryable, NotReady } from '../../../agent/errors';
import { Failure } from '../../../failure';
import type { CommandRequest, CommandResult, Verb, Verbs } from '../../../store/bucket/commands';
import { keys } from '../../../store/bucket/layout';
import type { LeaseMark } from '../../../store/bucket/machine-config';
import type { CommandOutcome } from '../machine';
import { drill, takeSnapshot } from './backups';
import { persistentVolumes } from './claims';
import type { ModelledCluster } from './cluster';
import { publishStatus } from './status';
import type { Self } from './world';

type Table = { [V in Verb]: (self: Self, args: Verbs[V]['args']) => Promise<Verbs[V]['result']> };

function api({ cluster }: Self): ModelledCluster {
  if (!cluster?.hasQuorum()) throw new NotReady('The API server is not ready (modelled).');
  return cluster;
}

const addons: Table['addons'] = async (self, { set, addons }) => {
  const { contents } = api(self);
  for (const { name, source } of addons) {
    if (source.kind === 'bucket' && !(await self.bucket.read(source.key))) {
      throw new Failure('AddonFailed', `The manifest of ${name} is not in the bucket.`, 'Run `slipway apply` again.');
    }
  }
  const applied = addons.map(({ name }) => name);
  const removed = (contents.addons[set] ?? []).map(({ name }) => name).filter((name) => !applied.includes(name));
  contents.addons[set] = addons;
  contents.revision++;
  return { applied, removed };
};

const drain: Table['drain'] = async (self, { instanceIds, timeoutSeconds, force }) => {
  const { clock } = self.world.context;
  const nodes = Object.entries(api(self).contents.nodes).filter(([id]) => instanceIds.includes(id));
  for (const [, node] of nodes) node.unschedulable = true;
  const deadline = clock.now() + timeoutSeconds;
  for (;;) {
    self.power.throwIfAborted();
    const [blocked] = nodes.flatMap(([instanceId, { group }]) =>
      self.world.faults.on('drain-blocked', { group, instanceId }).map((fault) => ({ ...fault, instanceId })),
    );
    const late = clock.now() >= deadline;
    if (!blocked || (late && force)) return { drained: nodes.map(([id]) => id) };
    if (late) {
      const { pod, budget, instanceId } = blocked;
      const message = `The disruption budget ${budget} keeps the pod ${pod} on ${instanceId} (modelled).`;
      throw new Failure('DrainBlocked', message, 'Make room for the pod, or use --force.');
    }
    await clock.sleep(0.1 * clock.scale);
  }
};

const VERBS: Table = {
  status: publishStatus,
  snapshot: (self) => takeSnapshot(self, api(self)),
  drill: (self, { backupId }) => drill(self, backupId),
  addons,
  drain,
  async 'remove-nodes'(self, { instanceIds }) {
    const { contents } = api(self);
    const removed = instanceIds.filter((id) => id in contents.nodes);
    for (const id of removed) delete contents.nodes[id];
    contents.revision++;
    return { removed };
  },
  'retained-volumes': async (self) => persistentVolumes(self.world, api(self)),
  async 'prepare-upgrade'(self) {
    api(self).contents.revision++;
    return {};
  },
  async 'finish-upgrade'(self) {
    api(self).contents.revision++;
    return {};
  },
};

async function perform<V extends Verb>(self: Self, id: string): Promise<Verbs[V]['result']> {
  const { bucket, config } = self;
  const request = await bucket.readJson<CommandRequest<V>>(keys.commandRequest(config.cluster.id, id));
  if (!request) throw new Failure('CommandNotFound', `The bucket has no command ${id}.`, 'Start the operation again.');
  const newest = (await bucket.readJson<LeaseMark>(keys.lease(config.cluster.id)))?.number ?? 0;
  if (request.lease !== undefined && request.lease < newest) {
    const message = `Command ${id} belongs to lease ${request.lease}, and a newer operation holds lease ${newest}.`;
    throw new Failure('LeaseLost', message, 'See `slipway operations`.');
  }
  return VERBS[request.verb](self, request.args);
}

/** As with the agent, status 0 says only that the result is in the bucket, and a final result is not made again. */
export async function runCommand(self: Self, id: string): Promise<CommandOutcome> {
  const { bucket, config, instance } = self;
  if (config.role === 'worker') return { exitCode: 1, output: 'Only control-plane members run commands.' };
  const key = keys.commandResult(config.cluster.id, id);
  const earlier = await bucket.readJson<CommandResult>(key);
  if (!earlier || (earlier.status === 'failed' && earlier.retryable)) {
    const outcome = await perform(self, id).then(
      (result) => ({ status: 'succeeded', result }),
      (error) => {
        const retryable = isRetryable(error);
        return { status: 'failed', error: causeOf(error, retryable ? 'NotReady' : 'CommandFailed'), retryable };
      },
    );
    self.power.throwIfAborted();
    await bucket.writeJson(key, { formatVersion: 1, id, instanceId: instance.id, ...outcome });
  }
  return { exitCode: 0, output: `[modelled] Command ${id} has its result.` };
}
