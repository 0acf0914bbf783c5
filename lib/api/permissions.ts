import type { Permission } from '../aws/permission';
import { exportPermission } from '../export/live';
import { keys } from '../protocol/layout';
import { listBucket, onObjects } from '../resources/identity/permissions';
import type { StackSettings } from '../stack-settings';

/** What the handlers' own calls need. `functionPermissions` has the rest: what the decisions behind them need. */
export function apiPermissions(stack: StackSettings): Permission[] {
  return [
    listBucket(stack),
    onObjects(stack, 'PutObject', keys.upload('*', '*')),
    onObjects(stack, 'GetObject', keys.caCertificate('*'), keys.backupStore('*')),
    exportPermission,
  ];
}
