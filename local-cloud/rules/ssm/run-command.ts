// Run Command that really runs the agent. moto runs nothing and reports success.
import { randomUUID } from 'node:crypto';
import type { DescribeInstanceInformationRequest, SendCommandRequest } from '@aws-sdk/client-ssm';
import { messageOf } from '../../../lib/failure';
import { AGENT_PATH } from '../../../lib/protocol/commands';
import { AwsError, jsonReply } from '../../endpoint/reply';
import type { Rule, RuleContext } from '../../endpoint/rule';
import type { MachineFaults } from '../../machines/faults';
import { durationName, type Instance } from '../../machines/instances';
import type { CommandOutcome, Machines } from '../../machines/machine';
import { pageOf } from '../auto-scaling/paging';
import { type Script, scriptOf } from './document';

interface Invocation {
  /** Model time. Before it, the invocation is not found: aws/aws-sdk#86. */
  visibleAt: number;
  CommandId: string;
  InstanceId: string;
  DocumentName: string;
  Status: 'Pending' | 'InProgress' | 'Success' | 'Failed' | 'TimedOut';
  StatusDetails: string;
  ResponseCode: number;
  StandardOutputContent: string;
  StandardErrorContent: string;
}

/** Where a request gives no `TimeoutSeconds`. */
const DEFAULT_DELIVERY_SECONDS = 3600;
const AGENT_CALL = new RegExp(`^(?:exec )?${AGENT_PATH} run (['"]?)([\\w-]+)\\1$`, 'm');

class RunCommand {
  private readonly invocations = new Map<string, Invocation>();

  constructor(
    private readonly context: RuleContext,
    private readonly machines: Machines,
    private readonly faults: MachineFaults,
  ) {}

  async send(request: SendCommandRequest): Promise<unknown> {
    const { DocumentName = '', InstanceIds = [], Parameters = {}, TimeoutSeconds = DEFAULT_DELIVERY_SECONDS } = request;
    // SDK SendCommand: up to 50 instance ids.
    if (InstanceIds.length === 0 || InstanceIds.length > 50) {
      throw new AwsError('ValidationException', 'The local cloud needs 1 to 50 InstanceIds, and takes no Targets.');
    }
    const script = await scriptOf(this.context, DocumentName, Parameters);
    const instances = this.machines.managed().filter(({ id }) => InstanceIds.includes(id));
    // SDK InvalidInstanceId: not yet registered, or no longer running.
    if (instances.length < new Set(InstanceIds).size) {
      throw new AwsError('InvalidInstanceId', `Instances [[${InstanceIds}]] not in a valid state for account`);
    }
    const CommandId = randomUUID();
    const { clock, duration } = this.context;
    for (const instance of instances) {
      const invocation: Invocation = {
        visibleAt: clock.now() + duration('readLag', 'ssm'),
        CommandId,
        InstanceId: instance.id,
        DocumentName,
        Status: 'Pending',
        StatusDetails: 'Pending',
        ResponseCode: -1,
        StandardOutputContent: '',
        StandardErrorContent: '',
      };
      this.invocations.set(`${CommandId}/${instance.id}`, invocation);
      const deadline = clock.now() + TimeoutSeconds + script.timeoutSeconds;
      clock.after(duration('ssmCommand', durationName(instance.tags)), async () => {
        if (await this.deliver(invocation, deadline)) await this.run(invocation, instance, script);
      });
    }
    const RequestedDateTime = Date.now() / 1000;
    return { Command: { CommandId, DocumentName, InstanceIds, Parameters, Status: 'Pending', RequestedDateTime } };
  }

  invocation({ CommandId, InstanceId }: Record<string, unknown>): unknown {
    const found = this.invocations.get(`${CommandId}/${InstanceId}`);
    if (!found || this.context.clock.now() < found.visibleAt) throw new AwsError('InvocationDoesNotExist', '');
    const { visibleAt: _, ...invocation } = found;
    return invocation;
  }

  information(request: DescribeInstanceInformationRequest): unknown {
    const { Filters = [], InstanceInformationFilterList = [], MaxResults = 10, NextToken } = request;
    const older = InstanceInformationFilterList.map(({ key, valueSet }) => ({ Key: key, Values: valueSet }));
    const matching = this.machines.managed().filter((instance) =>
      [...Filters, ...older].every(({ Key = '', Values = [] }) => {
        const facts: Record<string, string> = { InstanceIds: instance.id, PingStatus: 'Online' };
        return Values.includes((Key.startsWith('tag:') ? instance.tags[Key.slice(4)] : facts[Key]) ?? '');
      }),
    );
    const page = pageOf(matching, MaxResults, NextToken);
    const InstanceInformationList = page.items.map((instance) => ({
      InstanceId: instance.id,
      PingStatus: 'Online',
      LastPingDateTime: Date.now() / 1000,
      PlatformType: 'Linux',
      ResourceType: 'EC2Instance',
      IPAddress: instance.address,
      ComputerName: instance.privateDnsName,
    }));
    return { InstanceInformationList, NextToken: page.NextToken };
  }

  /**
   * SSM guide, "Understanding command statuses": while the SSM Agent is not running, a command stays in progress. Its
   * delivery times out only after the sum of `TimeoutSeconds` and the document's own time-out.
   */
  private async deliver(invocation: Invocation, deadline: number): Promise<boolean> {
    const { clock } = this.context;
    const { InstanceId } = invocation;
    Object.assign(invocation, { Status: 'InProgress', StatusDetails: 'InProgress' });
    while (this.machines.of(InstanceId) && this.faults.all('ssm-agent-dead').some((f) => f.instanceId === InstanceId)) {
      if (clock.now() >= deadline) {
        Object.assign(invocation, { Status: 'TimedOut', StatusDetails: 'DeliveryTimedOut' });
        return false;
      }
      await clock.sleep(0.2 * clock.scale);
    }
    return true;
  }

  private async run(invocation: Invocation, instance: Instance, script: Script): Promise<void> {
    const report = (Status: Invocation['Status'], StatusDetails: string = Status): void => {
      if (['Pending', 'InProgress'].includes(invocation.Status)) Object.assign(invocation, { Status, StatusDetails });
    };
    // The agent works in real time, so its time-out is not scaled.
    const { clock } = this.context;
    const cancel = clock.after(script.timeoutSeconds * clock.scale, () => report('TimedOut', 'ExecutionTimedOut'));
    const { exitCode, output } = await this.outcome(instance, script);
    cancel();
    if (!this.machines.of(instance.id)) return report('Failed', 'Terminated');
    invocation.ResponseCode = exitCode;
    // SDK GetCommandInvocation: the first 24,000 characters of the output, and 8,000 of the errors.
    if (exitCode === 0) invocation.StandardOutputContent = output.slice(0, 24_000);
    else invocation.StandardErrorContent = output.slice(0, 8_000);
    report(exitCode === 0 ? 'Success' : 'Failed');
  }

  private async outcome(instance: Instance, script: Script): Promise<CommandOutcome> {
    const commandId = AGENT_CALL.exec(script.text)?.[2];
    if (!commandId) return { exitCode: 127, output: `A local machine runs only "${AGENT_PATH} run ID".` };
    try {
      return (await this.machines.of(instance.id)?.run(commandId)) ?? { exitCode: 1, output: '' };
    } catch (error) {
      return { exitCode: 1, output: messageOf(error) };
    }
  }
}

export function runCommandRules(context: RuleContext, machines: Machines, faults: MachineFaults): Rule[] {
  const service = new RunCommand(context, machines, faults);
  const rule = (action: string, answer: (request: Record<string, unknown>) => unknown): Rule => ({
    service: 'ssm',
    actions: [action],
    handle: async (call) => jsonReply(await answer(call.json)),
  });
  return [
    rule('SendCommand', (request) => service.send({ DocumentName: '', ...request })),
    rule('GetCommandInvocation', (request) => service.invocation(request)),
    rule('DescribeInstanceInformation', (request) => service.information(request)),
  ];
}
