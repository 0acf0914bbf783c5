import { auditLogGroup } from '../../resources/audit/audit-log-group';
import { type Renderer, renderer } from './renderer';

export const logRenderers: Renderer[] = [
  renderer(auditLogGroup, {
    type: 'aws_cloudwatch_log_group',
    name: () => 'audit',
    render: ({ name, days, tags }) => ({ body: { name, retention_in_days: days, tags }, holdsData: true }),
  }),
];
