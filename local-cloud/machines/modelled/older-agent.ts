// The drill of the first release's agent, which its clusters keep. The machine fault `older-agent` asks for it.
import { drill, foundDamage } from '../../../lib/agent/backup/drill';
import { newestBackup } from '../../../lib/agent/base/stored-backups';
import type { DrillReport } from '../../../lib/protocol/reports';
import { Bucket } from '../../../lib/store/bucket/bucket';
import { backupMachineOf } from './backups';
import type { Self } from './world';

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
