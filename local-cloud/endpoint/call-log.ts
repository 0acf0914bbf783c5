import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Call, SESSION_MARK, stateOf } from './call';
import type { Fault } from './faults';
import { errorCode, type Reply, succeeded } from './reply';
import { elements, parseXml, text } from './xml';

export interface LoggedCall {
  service: string;
  action: string;
  /** 0 where the connection was dropped. */
  status: number;
  error?: string;
  fault?: Fault['when'];
  caller: string;
  /** If the caller acted as another role: the `created` of its AssumeRole. */
  session?: string;
  /** The state whose function made the call: `Machines-launched`. */
  state?: string;
  region: string;
  /** Model seconds since the local cloud started. */
  at: number;
  /** What IAM would judge the call by. Payloads are left out. */
  params: Record<string, unknown>;
  /** The id that an EC2 or load balancer create, a change of records or an AssumeRole gave out. */
  created?: string;
}

const PAYLOAD =
  /(^|\.)(UserData|Plaintext|CiphertextBlob|Secret(String|Binary)|\w*Password|PrivateKey|Item|ExpressionAttributeValues|input|output|definition|Detail|Parameters|TemplateBody|Content|logEvents|WebIdentityToken|X-Amz-[\w-]+)(\.|$)/;
const S3_CONDITION_HEADERS = /^(if-(none-)?match|x-amz-(copy-source|server-side-encryption(-aws-kms-key-id)?))$/;

function restDetails(call: Call): Record<string, unknown> {
  if (call.action === 'ChangeResourceRecordSets') {
    const changes = elements(parseXml(call.body), 'ChangeResourceRecordSetsRequest.ChangeBatch.Changes.Change');
    return {
      Changes: changes.map((change) => ({
        Action: text(change, 'Action'),
        Name: text(change, 'ResourceRecordSet.Name'),
        Type: text(change, 'ResourceRecordSet.Type'),
      })),
    };
  }
  if (call.action === 'DeleteObjects') {
    return { Keys: elements(parseXml(call.body), 'Delete.Object').map((object) => text(object, 'Key')) };
  }
  return Object.fromEntries(Object.entries(call.headers).filter(([name]) => S3_CONDITION_HEADERS.test(name)));
}

function createdId(call: Call, reply: Reply): string | undefined {
  if (call.action === 'ChangeResourceRecordSets') return /<Id>\/change\/([^<]+)</.exec(reply.body.toString())?.[1];
  if (call.action === 'AssumeRole') {
    return /<AccessKeyId>([^<]+)</.exec(reply.body.toString())?.[1]?.split(SESSION_MARK)[1];
  }
  const associates = /^(Associate\w+|ReplaceRouteTableAssociation)$/.test(call.action);
  const thing = associates ? '(?:new)?association' : /^(?:Create|Run|Allocate)(Address|\w+?)s?$/.exec(call.action)?.[1];
  if (!thing || !succeeded(reply) || !call.params.Action) return undefined;
  const field = ({ Address: 'allocation', SecurityGroup: 'group' } as Record<string, string>)[thing] ?? thing;
  const ending = call.service === 'ec2' ? 'Id' : 'Arn';
  return new RegExp(`<${field}${ending}>([^<]+)<`, 'i').exec(reply.body.toString())?.[1];
}

export class CallLog {
  constructor(private readonly file: string) {
    mkdirSync(dirname(file), { recursive: true });
    appendFileSync(file, '');
  }

  /** Written before the reply is sent, so that a client which has its answer finds its line. */
  record(call: Call, reply: Reply, at: number, fault?: Fault, trueReply?: Reply): void {
    const { service, action, caller, session, region } = call;
    const { Action, Version, ...form } = call.params;
    const entry: LoggedCall = {
      service,
      action,
      status: fault?.when === 'crash' ? 0 : reply.status,
      error: errorCode(reply),
      fault: fault?.when,
      caller,
      session,
      state: stateOf(call),
      region,
      at: Math.round(at * 1000) / 1000,
      params: { ...form, ...call.json, ...restDetails(call) },
      created: createdId(call, trueReply ?? reply),
    };
    const isPayload = (key: string): boolean => PAYLOAD.test(key) || (action === 'PutParameter' && key === 'Value');
    appendFileSync(this.file, `${JSON.stringify(entry, (key, value) => (isPayload(key) ? undefined : value))}\n`);
  }
}

export function readCallLog(file: string): LoggedCall[] {
  // What follows the last line break is empty, or a line still being written.
  const lines = readFileSync(file, 'utf8').split('\n').slice(0, -1);
  return lines.map((line) => JSON.parse(line));
}
