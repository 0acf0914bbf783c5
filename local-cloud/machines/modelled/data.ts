// Data that a test writes to a modelled cluster and reads back, as a client of its API would. The calls go through the
// AWS endpoint as SSM parameters, so that any process can make them.
import { GetParameterCommand, PutParameterCommand, type SSMClient } from '@aws-sdk/client-ssm';
import { z } from 'zod';
import { unless } from '../../../lib/aws/errors';
import { INTERNAL_CALLER } from '../../endpoint/clients';
import { AwsError, jsonReply } from '../../endpoint/reply';
import type { Rule } from '../../endpoint/rule';
import type { ModelledCluster } from './cluster';

/** A cluster's id follows. Nothing under it is stored in SSM. */
const PREFIX = '/slipway/local/data/';
const NOT_SERVING = 'NotServing';

const entry = z.tuple([z.string(), z.string()]);

/** Puts the endpoint's own key on a signed request, so that no fault strikes it and the call log leaves it out. */
function asInternal<Args extends { request: unknown }, Output>(next: (args: Args) => Output): (args: Args) => Output {
  return (args) => {
    const { headers } = args.request as { headers: Record<string, string> };
    headers.authorization = headers.authorization?.replace(/Credential=[^/]*/, `Credential=${INTERNAL_CALLER}`) ?? '';
    return next(args);
  };
}

/** True only if a member that serves, and is part of a majority, acknowledged the write. */
export async function writeData(ssm: SSMClient, clusterId: string, key: string, value: string): Promise<boolean> {
  const command = new PutParameterCommand({ Name: `${PREFIX}${clusterId}`, Value: JSON.stringify([key, value]) });
  command.middlewareStack.add(asInternal, { step: 'deserialize' });
  return (await unless(ssm.send(command), NOT_SERVING)) !== undefined;
}

/** Undefined when no member serves. */
export async function readData(ssm: SSMClient, clusterId: string): Promise<Record<string, string> | undefined> {
  const command = new GetParameterCommand({ Name: `${PREFIX}${clusterId}` });
  command.middlewareStack.add(asInternal, { step: 'deserialize' });
  const text = (await unless(ssm.send(command), NOT_SERVING))?.Parameter?.Value;
  return text === undefined ? undefined : JSON.parse(text);
}

/** Answers both calls. `serving` is absent where the machines are not modelled. */
export function dataRule(serving?: (clusterId: string) => ModelledCluster | undefined): Rule {
  return {
    service: 'ssm',
    actions: ['PutParameter', 'GetParameter'],
    async handle(call, next) {
      const name = String(call.json.Name);
      if (!name.startsWith(PREFIX)) return next(call);
      if (!serving) throw new AwsError('ValidationException', 'Only modelled machines keep this data.');
      const cluster = serving(name.slice(PREFIX.length));
      if (!cluster) throw new AwsError(NOT_SERVING, 'No member of this cluster serves its API.');
      if (call.action === 'GetParameter')
        return jsonReply({ Parameter: { Value: JSON.stringify(cluster.contents.data) } });
      return jsonReply({ Version: cluster.write(...parseEntry(String(call.json.Value))) });
    },
  };
}

function parseEntry(text: string): [string, string] {
  try {
    return entry.parse(JSON.parse(text));
  } catch {
    throw new AwsError('ValidationException', 'The value must be a JSON array of two strings: a key and its value.');
  }
}
