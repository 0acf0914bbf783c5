// Where the first release's agent, which its clusters keep, differs. The machine fault `older-agent` asks for it.
import { drill, foundDamage } from '../../../lib/agent/backup/drill';
import { newestBackup } from '../../../lib/agent/base/stored-backups';
import type { CommandRequest } from '../../../lib/protocol/commands';
import { keys } from '../../../lib/protocol/layout';
import type { DrillReport } from '../../../lib/protocol/reports';
import { Bucket } from '../../../lib/store/bucket/bucket';
import { backupMachineOf } from './backups';
import { hasOlderAgent, type Self } from './world';

/** The older agent does not mark a command as started, and knows nothing of a request's expiry. */
export function asItsAgent(self: Self): Self {
  if (!hasOlderAgent(self)) return self;
  const folderOf = (key: string): string => key.replace(/\.json$/, '');
  const { id } = self.config.cluster;
  const [marks, requests] = [folderOf(keys.commandStarted(id, '')), folderOf(keys.commandRequest(id, ''))];
  const bucket: Bucket = Object.create(self.bucket);
  bucket.writeJson = async (key, value, options) => key.startsWith(marks) || self.bucket.writeJson(key, value, options);
  bucket.readJson = async <T>(key: string) => {
    const value = await self.bucket.readJson<T>(key);
    if (value && key.startsWith(requests)) delete (value as Partial<CommandRequest>).expiresAt;
    return value;
  };
  return new Proxy(self, { get: (target, field) => (field === 'bucket' ? bucket : Reflect.get(target, field)) });
}

/** It stores a report only of the newest backup, and only if the drill passed or found damage. */
export async function olderDrill(self: Self, args: { backupId?: string }): Promise<DrillReport> {
  const newest = (await newestBackup(self))?.id;
  const bucket = new Bucket(self.bucket.name, self.bucket.client);
  bucket.writeJson = async (key, value) => {
    const report = value as DrillReport;
    return report.backupId === newest && (report.ok || foundDamage(report)) && self.bucket.writeJson(key, report);
  };
  return drill({ ...backupMachineOf(self), bucket }, args);
}
