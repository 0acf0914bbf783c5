// What each service answers when it has nothing to give. Source: the errors of each action in its API reference.
import type { Call } from './call';
import { like } from './glob';
import { AwsError, documentReply, errorReply, jsonReply, type Reply, xmlReply } from './reply';

/** A read of one thing says with an error that the thing is missing. */
const MISSING: [service: string, action: string, code: string, status: number][] = [
  ['s3', 'GetObject', 'NoSuchKey', 404],
  ['s3', 'HeadObject', 'NotFound', 404],
  ['iam', 'Get*', 'NoSuchEntity', 404],
  ['kms', 'DescribeKey', 'NotFoundException', 400],
  ['route53', 'GetChange', 'NoSuchChange', 404],
  ['route53', 'GetHostedZone', 'NoSuchHostedZone', 404],
  ['servicequotas', 'Get*', 'NoSuchResourceException', 400],
  ['ssm', 'GetCommandInvocation', 'InvocationDoesNotExist', 400],
  ['ssm', 'GetParameter', 'ParameterNotFound', 400],
  ['states', 'DescribeExecution', 'ExecutionDoesNotExist', 400],
];

export function emptyReply(call: Call, message: string): Reply {
  const missing = MISSING.find(([service, action]) => service === call.service && like(action, call.action));
  if (missing) return errorReply(call, new AwsError(missing[2], message, missing[3]));
  if (call.action === 'ListObjectsV2') {
    return documentReply({ ListBucketResult: { Name: call.params.Bucket ?? '', KeyCount: '0', IsTruncated: 'false' } });
  }
  if (call.service === 'dynamodb' && call.action === 'Query') return jsonReply({ Items: [], Count: 0 });
  return call.protocol.endsWith('json') ? jsonReply({}) : xmlReply(call);
}
