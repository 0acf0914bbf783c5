// Ships a member's audit log to CloudWatch Logs, into a stream of the machine's own.
import { setTimeout as delay } from 'node:timers/promises';
import { CreateLogStreamCommand, PutLogEventsCommand } from '@aws-sdk/client-cloudwatch-logs';
import { unless } from '../../aws/errors';
import { cloudWatchLogs } from '../../aws/logs';
import { messageOf } from '../../failure';
import type { AgentContext } from '../base/context';
import { ownSettings } from '../base/member-settings';
import { isWanted, runIfWanted } from '../base/optional-jobs';
import { paths } from '../base/paths';
import { batchesOf, type LogEvent } from './events';
import { readOn } from './reader';

const PAUSE_MS = 2_000;
const PROBLEM = `${paths.state}/audit-problem`;

async function put({ config, identity }: AgentContext, logGroupName: string, logEvents: LogEvent[]): Promise<void> {
  const [logs, stream] = [cloudWatchLogs(), { logGroupName, logStreamName: `${config.group}/${identity.instanceId}` }];
  const request = new PutLogEventsCommand({ ...stream, logEvents });
  if (await unless(logs.send(request), 'ResourceNotFound')) return;
  await unless(logs.send(new CreateLogStreamCommand(stream)), 'ResourceAlreadyExists');
  await logs.send(request);
}

/** The verb, and a round of the job. */
export function shipAuditLog(agent: AgentContext): Promise<Record<string, never>> {
  return agent.alone('audit', async () => {
    const logGroup = (await ownSettings(agent)).values.auditLogs?.logGroup;
    if (logGroup) {
      await readOn(agent.files, async (lines) => {
        for (const batch of batchesOf(lines, Date.now())) await put(agent, logGroup, batch);
      });
    }
    await agent.files.remove(PROBLEM);
    return {};
  });
}

const JOB = { name: 'audit', description: 'ship the audit log' };

/** Starts or ends the job, by the settings that this member runs. */
export async function followAuditSetting(agent: AgentContext): Promise<void> {
  await runIfWanted(agent, JOB, (await ownSettings(agent)).values.auditLogs?.logGroup !== undefined);
}

/** A member's job. */
export async function keepShipping(agent: AgentContext): Promise<void> {
  do {
    await delay(PAUSE_MS);
    await shipAuditLog(agent).catch((error: unknown) => agent.files.write(PROBLEM, messageOf(error)));
  } while (isWanted(agent, JOB));
}

/** For the member's status. */
export async function shippingProblem(agent: AgentContext): Promise<string | undefined> {
  if (!isWanted(agent, JOB)) return undefined;
  return (await agent.files.textIfAny(PROBLEM).catch(() => undefined))?.slice(0, 1_000);
}
