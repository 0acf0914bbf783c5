// The agent's verbs, on a modelled member. Receiving and answering a command is the agent's own work.

import { naming } from '../../../lib/agent/addons';
import { storedManifest } from '../../../lib/agent/addons/sources';
import { drill } from '../../../lib/agent/backup/drill';
import { snapshotNow } from '../../../lib/agent/backup/schedule';
import type { VerbTable } from '../../../lib/agent/base/commands';
import { NotReady } from '../../../lib/agent/base/errors';
import { reconfigure } from '../../../lib/agent/components/reconfigure';
import { timedOut } from '../../../lib/agent/drain';
import { type Holdout, refusedBecause } from '../../../lib/agent/drain/pods';
import { requireVersion } from '../../../lib/agent/member/cluster-objects';
import { backupMachineOf } from './backups';
import { persistentVolumes } from './claims';
import type { ModelledCluster } from './cluster';
import { settingsMachineOf } from './components';
import { leave, stopForRestore } from './fence';
import { olderDrill } from './older-agent';
import { defrag } from './space';
import { publishStatus } from './status';
import { hasOlderAgent, type Self, served } from './world';

type Table = VerbTable<Self>;

function api(self: Self): ModelledCluster {
  const cluster = served(self);
  if (!cluster) throw new NotReady('The API server is not ready (modelled).');
  return cluster;
}

const addons: Table['addons'] = async (self, { set, addons }) => {
  const { contents } = api(self);
  for (const { name, source } of addons) {
    if (source.kind !== 'bucket') continue;
    await naming(`Add-on ${name}`, async () => {
      await storedManifest(self, source.key);
    });
  }
  const applied = addons.map(({ name }) => name);
  const removed = (contents.addons[set] ?? []).map(({ name }) => name).filter((name) => !applied.includes(name));
  contents.addons[set] = addons;
  contents.revision++;
  return { applied, removed };
};

function holdoutsOn({ world }: Self, instanceId: string, group: string): Holdout[] {
  return world.faults.on('drain-blocked', { group, instanceId }).map(({ pod, budget }) => {
    const [name = '', namespace = 'default'] = pod.split('/').reverse();
    return {
      pod: { metadata: { name, namespace, uid: pod }, spec: { nodeName: instanceId } },
      reason: refusedBecause(`The disruption budget ${budget} needs it; modelled`),
    };
  });
}

const drain: Table['drain'] = async (self, { instanceIds, timeoutSeconds, force }, checkLease) => {
  const { clock } = self.world.context;
  const { contents, reporting } = api(self);
  const nodes = Object.entries(contents.nodes).filter(([id]) => instanceIds.includes(id));
  for (const [, node] of nodes) node.unschedulable = true;
  const deadline = clock.now() + timeoutSeconds;
  for (;;) {
    self.power.throwIfAborted();
    // As with the agent, the pods of a node that is dead hold nothing up.
    const holdouts = nodes.flatMap(([id, { group }]) => (reporting.has(id) ? holdoutsOn(self, id, group) : []));
    const late = clock.now() >= deadline;
    if (holdouts.length === 0 || (late && force)) return { drained: nodes.map(([id]) => id) };
    if (late) throw timedOut(holdouts, timeoutSeconds);
    await clock.sleep(0.2 * clock.scale);
    if (!hasOlderAgent(self)) await checkLease();
  }
};

const verbs: Table = {
  status: (self) => publishStatus(self),
  snapshot: (self) => snapshotNow(backupMachineOf(self)),
  drill: (self, args) => (hasOlderAgent(self) ? olderDrill(self, args) : drill(backupMachineOf(self), args)),
  defrag,
  addons,
  drain,
  async 'remove-nodes'(self, { instanceIds }) {
    const { contents } = api(self);
    const removed = instanceIds.filter((id) => id in contents.nodes);
    for (const id of removed) delete contents.nodes[id];
    contents.revision++;
    return { removed };
  },
  async 'retained-volumes'(self) {
    const { volumeIds, deletableIds } = persistentVolumes(self.world, api(self));
    return hasOlderAgent(self) ? { volumeIds } : { volumeIds, deletableIds };
  },
  reconfigure: (self, args, checkLease) =>
    reconfigure(settingsMachineOf(self), args, checkLease).finally(() => publishStatus(self).catch(() => undefined)),
  leave,
  'stop-for-restore': stopForRestore,
  'ship-audit-log': async () => ({}),
  reencrypt: async (self) => api(self) && { moved: 0 },
  'restart-pods': async (self) => api(self) && { restarted: 0, unowned: [] },
  'follow-keys': async (self) => api(self) && { old: [], renewed: [], refused: [] },
  'blocking-webhooks': async (self) => api(self) && { webhooks: [] },
  async 'prepare-upgrade'(self) {
    api(self).contents.revision++;
    return {};
  },
  async 'finish-upgrade'(self, { version }) {
    requireVersion(self, version);
    api(self).contents.revision++;
    return {};
  },
};

/** The older agent cannot stop its API server on request. */
export function verbsOf(self: Self): Table {
  const { leave, 'stop-for-restore': stop, ...older } = verbs;
  return hasOlderAgent(self) ? (older as Table) : verbs;
}
