// Turns a call into the questions that AWS would put to IAM. A call that is not known here throws.
import type { Params } from '../../../local-cloud/endpoint/call';
import type { LoggedCall } from '../../../local-cloud/endpoint/call-log';
import { type Check, prefixed, resourceTags } from './check';
import { autoScalingChecks, ec2Checks, loadBalancerChecks } from './ec2';
import { iamChecks } from './iam';
import type { Ledger } from './ledger';
import { s3Checks } from './s3';

type Translate = (params, ledger: Ledger, action: string) => Check | Check[];

const anywhere: Translate = (_params, _ledger, action) => ({ action, resource: '*' });
const on =
  (resourceOf: (params, ledger: Ledger) => string): Translate =>
  (params, ledger, action) => ({ action, resource: resourceOf(params, ledger) });

const onTable: Translate = ({ TableName, IndexName }, ledger, action) => ({
  action,
  resource: ledger.arn('dynamodb', `table/${TableName}${IndexName ? `/index/${IndexName}` : ''}`),
});

const zoneArn = ({ HostedZoneId }, ledger: Ledger): string => ledger.globalArn('route53', `hostedzone/${HostedZoneId}`);
const joinsVpc: Translate = (params, ledger, action) => [
  { action, resource: zoneArn(params, ledger) },
  { action: 'ec2:DescribeVpcs', resource: '*' },
];

const logGroupArn = ({ logGroupName, resourceArn }, ledger: Ledger) =>
  resourceArn ?? ledger.arn('logs', `log-group:${logGroupName}`);
const onLogGroup = on(logGroupArn);
const onLogStream = on((params, ledger) => `${logGroupArn(params, ledger)}:log-stream:${params.logStreamName}`);

const onTables: Translate = ({ RequestItems }, ledger, action) =>
  Object.keys(RequestItems).flatMap((TableName) => onTable({ TableName }, ledger, action));

const CALLS: Record<string, Translate> = {
  'dynamodb:GetItem': onTable,
  'dynamodb:PutItem': onTable,
  'dynamodb:UpdateItem': onTable,
  'dynamodb:DeleteItem': onTable,
  'dynamodb:Query': onTable,
  'dynamodb:Scan': onTable,
  'dynamodb:BatchGetItem': onTables,
  'dynamodb:BatchWriteItem': onTables,
  // A transaction has no action of its own.
  'dynamodb:TransactWriteItems': ({ TransactItems }, ledger) =>
    TransactItems.flatMap(Object.entries).map(([kind, item]) => onTable(item, ledger, `dynamodb:${kind}Item`)),
  'events:PutEvents': ({ Entries }, ledger, action) =>
    Entries.map(({ EventBusName = 'default', Source }) => ({
      action,
      resource: ledger.arn('events', `event-bus/${EventBusName}`),
      context: { 'events:source': Source },
    })),
  'kms:DescribeKey': on(({ KeyId }, ledger) => (KeyId.includes(':key/') ? KeyId : ledger.arn('kms', 'key/named'))),
  'logs:DescribeLogGroups': anywhere,
  'logs:CreateLogGroup': (params, ledger, action) =>
    [action, 'logs:TagResource'].flatMap((each) => onLogGroup(params, ledger, each)),
  'logs:DeleteLogGroup': onLogGroup,
  'logs:DescribeLogStreams': onLogGroup,
  'logs:ListTagsForResource': onLogGroup,
  'logs:PutRetentionPolicy': onLogGroup,
  'logs:TagResource': onLogGroup,
  'logs:UntagResource': onLogGroup,
  'logs:CreateLogStream': onLogStream,
  'logs:PutLogEvents': onLogStream,
  'pricing:GetProducts': anywhere,
  'route53:ListHostedZones': anywhere,
  'route53:GetHostedZone': on(zoneArn),
  'route53:ListResourceRecordSets': on(zoneArn),
  'route53:AssociateVPCWithHostedZone': joinsVpc,
  'route53:DisassociateVPCFromHostedZone': joinsVpc,
  'route53:GetChange': on(({ ChangeId }, ledger) => ledger.globalArn('route53', `change/${ChangeId}`)),
  'route53:ChangeResourceRecordSets': (params, ledger, action) => ({
    action,
    resource: zoneArn(params, ledger),
    context: {
      [`${action}Actions`]: params.Changes.map(({ Action }) => Action),
      [`${action}RecordTypes`]: params.Changes.map(({ Type }) => Type),
      [`${action}NormalizedRecordNames`]: params.Changes.map(({ Name }) => Name.toLowerCase().replace(/\.$/, '')),
    },
  }),
  'secretsmanager:DescribeSecret': on(({ SecretId }) => SecretId),
  'secretsmanager:GetSecretValue': on(({ SecretId }) => SecretId),
  'servicequotas:GetAWSDefaultServiceQuota': anywhere,
  'servicequotas:GetServiceQuota': on(({ ServiceCode, QuotaCode }, ledger) =>
    ledger.arn('servicequotas', `${ServiceCode}/${QuotaCode}`),
  ),
  'ssm:GetCommandInvocation': anywhere,
  // AWS's public parameters belong to no account.
  'ssm:GetParameter': on(({ Name }, ledger) => {
    const { stack } = ledger.evidence;
    return ledger.arn('ssm', `parameter${Name}`, Name.startsWith('/aws/') ? { ...stack, accountId: '' } : stack);
  }),
  'ssm:SendCommand': ({ DocumentName, InstanceIds }, ledger, action) => [
    { action, resource: ledger.arn('ssm', `document/${DocumentName}`) },
    ...InstanceIds.map((id) => ({
      action,
      resource: ledger.arn('ec2', `instance/${id}`),
      context: { ...resourceTags(ledger.tagsOf(id)), ...prefixed('ssm:resourceTag', ledger.tagsOf(id)) },
    })),
  ],
  'states:StartExecution': on(({ stateMachineArn }) => stateMachineArn),
  'states:DescribeExecution': on(({ executionArn }) => executionArn),
  'states:GetExecutionHistory': on(({ executionArn }) => executionArn),
  'states:StopExecution': on(({ executionArn }) => executionArn),
  'sts:AssumeRole': on(({ RoleArn }) => RoleArn),
};

const FORM_SERVICES = {
  autoscaling: autoScalingChecks,
  ec2: ec2Checks,
  elasticloadbalancing: loadBalancerChecks,
  iam: iamChecks,
};

export async function checksOf(call: LoggedCall, ledger: Ledger): Promise<Check[]> {
  const { service, action, params } = call;
  if (service === 's3') return s3Checks(call, ledger);
  if (service in FORM_SERVICES) return FORM_SERVICES[service](action, params as Params, ledger);
  const translate = CALLS[`${service}:${action}`];
  if (!translate) throw new Error('this call is not known');
  return [translate(params, ledger, `${service}:${action}`)].flat();
}
