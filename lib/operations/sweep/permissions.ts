import type { Permission } from '../../aws/permission';
import { keys } from '../../protocol/layout';
import { onObjects } from '../../resources/identity/permissions';
import type { StackSettings } from '../../stack-settings';
import { searchesTable } from '../../store/table/expiry';

/** What a purge needs, beyond the removal of resources. */
export function purgePermissions(stack: StackSettings): Permission[] {
  return [searchesTable(stack, 'Query')];
}

/** What the sweep needs to let that expire which deletes and plans have left. */
export function expiryPermissions(stack: StackSettings): Permission[] {
  return [
    searchesTable(stack, 'Scan'),
    onObjects(stack, 'GetObject PutObject', keys.backupStore('*')),
    onObjects(stack, 'DeleteObject', 'backups/*', keys.upload('*', '*')),
  ];
}
