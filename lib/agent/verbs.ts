import { applyAddons } from './addons';
import { shipAuditLog } from './audit';
import { drill } from './backup/drill';
import { snapshotNow } from './backup/schedule';
import { backupMachineOf } from './backup/tools';
import type { VerbTable } from './base/commands';
import type { AgentContext } from './base/context';
import { settingsMachineOf } from './components/machine';
import { reconfigure } from './components/reconfigure';
import { drainNodes } from './drain';
import { defrag } from './etcd/defrag';
import { restartPods } from './keys/restart-pods';
import { reencrypt } from './keys/secrets';
import { removeNodes, retainedVolumes } from './kubernetes/leftovers';
import { blockingWebhooks } from './member/blocking-webhooks';
import { finishUpgrade, prepareUpgrade } from './member/cluster-objects';
import { followKeys } from './member/key-copies';
import { leave, stopForRestore } from './member/stand-down';
import { upkeep } from './member/upkeep';

export const verbs: VerbTable<AgentContext> = {
  status: upkeep,
  snapshot: (agent) => snapshotNow(backupMachineOf(agent)),
  drill: (agent, args) => drill(backupMachineOf(agent), args),
  defrag,
  addons: (agent, args) => applyAddons(agent, args),
  drain: drainNodes,
  'remove-nodes': removeNodes,
  'retained-volumes': retainedVolumes,
  reconfigure: (agent, args, checkLease) =>
    reconfigure(settingsMachineOf(agent), args, checkLease).finally(() => upkeep(agent).catch(() => undefined)),
  leave,
  'stop-for-restore': stopForRestore,
  'ship-audit-log': shipAuditLog,
  reencrypt,
  'restart-pods': restartPods,
  'follow-keys': followKeys,
  'blocking-webhooks': blockingWebhooks,
  'prepare-upgrade': prepareUpgrade,
  'finish-upgrade': finishUpgrade,
};
