// What modelled members publish: their status, and the token with which workers join.

import { randomBytes } from 'node:crypto';
import { backupProblems } from '../../../lib/agent/backup/schedule';
import { newestBackup } from '../../../lib/agent/base/stored-backups';
import { SETTINGS_LOCK } from '../../../lib/agent/components/reconfigure';
import { readJoinInfo } from '../../../lib/agent/kubernetes/join-info';
import { keys } from '../../../lib/protocol/layout';
import type { ControlPlaneSettings } from '../../../lib/protocol/machine-config';
import type { JoinInfo, MemberStatus } from '../../../lib/protocol/reports';
import { componentStatuses } from './components';
import { applyFence } from './fence';
import { etcdStatus } from './space';
import { followStreamSetting } from './stream';
import { hasOlderAgent, isReady, now, type Self, served } from './world';

const DAY_MS = 86_400_000;

async function freshJoinInfo(self: Self, settings: ControlPlaneSettings): Promise<JoinInfo | undefined> {
  const { members, internalLoadBalancer, generation } = settings;
  const published = await readJoinInfo(self);
  const isFresh = published?.generation === generation && Date.parse(published.expiresAt) > Date.now() + DAY_MS / 2;
  if (isFresh || generation !== served(self)?.generation) return published;
  const info: JoinInfo = {
    formatVersion: 1,
    generation,
    token: `${randomBytes(3).toString('hex')}.${randomBytes(8).toString('hex')}`,
    expiresAt: new Date(Date.now() + DAY_MS).toISOString(),
    caCertHash: 'sha256:modelled',
    endpoints: [...members.map(({ address }) => address), ...(internalLoadBalancer ? [internalLoadBalancer] : [])],
  };
  await self.bucket.writeJson(keys.join(self.config.cluster.id), info);
  return info;
}

/** One at a time, so that an older look never replaces a newer one. */
export function publishStatus(self: Self): Promise<MemberStatus> {
  return self.alone('upkeep', async () => {
    const status = await look(self);
    await self.bucket.writeJson(keys.status(self.config.cluster.id, status.member), status);
    return status;
  });
}

async function look(self: Self): Promise<MemberStatus> {
  const { config, instance } = self;
  if (self.settings) await self.alone(SETTINGS_LOCK, async () => {});
  const takenAt = now();
  const settings = await applyFence(self);
  const [join, newest, problems = []] = await Promise.all([
    freshJoinInfo(self, settings),
    settings.backup && newestBackup(self, settings.backup.everySeconds),
    settings.backup && backupProblems(self),
  ]);
  const api = served(self);
  return {
    formatVersion: 1,
    member: config.group,
    instanceId: instance.id,
    generation: self.volume?.label?.generation ?? 0,
    takenAt,
    apiReady: isReady(self),
    components: self.settings && componentStatuses(self),
    settings: self.settings?.revisions,
    nodes: api?.nodes().map((node) => (hasOlderAgent(self) ? { ...node, unreadySince: undefined } : node)),
    etcd: etcdStatus(self),
    unreadyWorkloads: api ? [] : undefined,
    // kubeadm's leaf certificates last a year.
    certificates: [{ name: 'apiserver', expiresAt: new Date(self.bootedAt + 365 * DAY_MS).toISOString() }],
    joinTokenExpiresAt: join?.expiresAt,
    stream: followStreamSetting(self, settings),
    newestBackup: newest,
    problems: api ? problems : ['Could not list the nodes: the API server is not ready (modelled).', ...problems],
  };
}
