import type { Permission } from '../../aws/permission';
import { onExecutions } from '../../aws/sfn';
import { newerPermissions } from '../../inspect/preflight/newer';
import { validationPermissions } from '../../inspect/validation';
import { keys, replaysPrefix } from '../../protocol/layout';
import { onLogGroups } from '../../resources/audit/log-groups';
import { onObjects } from '../../resources/identity/permissions';
import { anywhere } from '../../resources/shared/permissions';
import type { StackSettings } from '../../stack-settings';
import { heldFolder } from '../../stages/shared/held-backup';
import { searchesTable } from '../../store/table/expiry';
import { starts } from '../lifecycle/executions';
import { releaseLaunchPermission } from '../lifecycle/held-launch';
import { requestPermissions } from '../requests/lease';
import { expireCopiesPermissions } from './copies';

export function sweepPermissions(stack: StackSettings): Permission[] {
  const leftovers = [
    keys.commandRequest('*', '*'),
    keys.commandResult('*', '*'),
    `${heldFolder('*')}*`,
    `${replaysPrefix('*')}*`,
  ];
  return [
    ...requestPermissions(stack),
    ...validationPermissions(stack),
    onExecutions(stack, 'DescribeExecution', 'sweep'),
    starts(stack, 'retire'),
    ...newerPermissions(stack),
    releaseLaunchPermission(stack),
    anywhere('ec2:DescribeTags', 'autoscaling:DescribeTags'),
    // To let that expire which deletes, plans and commands have left.
    searchesTable(stack, 'Scan'),
    ...onLogGroups(stack, 'DescribeLogStreams DeleteLogGroup'),
    onObjects(stack, 'GetObject PutObject', keys.backupStore('*')),
    onObjects(stack, 'DeleteObject', 'backups/*', keys.upload('*', '*'), ...leftovers),
    ...expireCopiesPermissions(stack),
  ];
}
