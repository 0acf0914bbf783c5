import type { Permission } from '../aws/permission';
import { exportPermission } from '../export/live';
import { findBackupPermissions } from '../inspect/backups/find';
import { planPermissions } from '../inspect/plan';
import { validationPermissions } from '../inspect/validation';
import { recoverPermissions } from '../operations/recover';
import { requestPermissions } from '../operations/requests/lease';
import { rolloutRequestPermissions } from '../operations/rollout/requests';
import { requestedSweepPermissions } from '../operations/sweep/requested';
import { keys } from '../protocol/layout';
import { listBucket, onObjects } from '../resources/identity/permissions';
import type { StackSettings } from '../stack-settings';
import { commandPermissions } from '../stages/shared/delivery';

/** What the handlers need: for their own calls, and for the requests and judgements behind them. */
export function apiPermissions(stack: StackSettings): Permission[] {
  return [
    listBucket(stack),
    onObjects(stack, 'PutObject', keys.upload('*', '*')),
    onObjects(stack, 'GetObject', keys.caCertificate('*'), keys.backupStore('*')),
    exportPermission,
    ...requestPermissions(stack),
    ...validationPermissions(stack),
    ...commandPermissions(stack),
    ...planPermissions(stack),
    ...findBackupPermissions(stack),
    ...requestedSweepPermissions(stack),
    ...recoverPermissions(stack),
    ...rolloutRequestPermissions(stack),
  ];
}
