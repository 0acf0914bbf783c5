// Fires the default bus's deployed rules, for targets that are functions or state machines.
import { randomUUID } from 'node:crypto';
import { EventBridge, type Target } from '@aws-sdk/client-eventbridge';
import { SFN } from '@aws-sdk/client-sfn';
import { succeeded } from '../endpoint/reply';
import type { Rule, RuleContext } from '../endpoint/rule';
import type { Functions } from '../lambda/functions';
import { ACCOUNT_ID } from '../moto';
import { type EventPattern, matchesPattern } from './event-pattern';

interface DeployedRule {
  arn: string;
  pattern?: EventPattern;
  everySeconds?: number;
  targets: Target[];
}

interface PutEntry {
  Source?: string;
  DetailType?: string;
  Detail?: string;
  Resources?: string[];
  EventBusName?: string;
}

const UNIT_SECONDS: Record<string, number> = { minute: 60, hour: 3_600, day: 86_400 };

function rateSeconds(expression = ''): number | undefined {
  const [, count, unit = ''] = /^rate\((\d+) (minute|hour|day)s?\)$/.exec(expression) ?? [];
  return Number(count) * (UNIT_SECONDS[unit] ?? 0) || undefined;
}

export class EventBus {
  /** Events that match one of these are lost, as a best-effort event can be. */
  dropped: EventPattern[] = [];
  private rules: DeployedRule[] = [];
  private readonly schedules = new Map<string, () => void>();
  private readonly sfn: SFN;

  constructor(
    private readonly context: RuleContext,
    private readonly functions: Functions,
  ) {
    this.sfn = new SFN(context.moto.config);
  }

  /** Reads the rules, and starts the schedules that are new. */
  async load(): Promise<void> {
    const client = new EventBridge(this.context.moto.config);
    const { Rules = [] } = await client.listRules({});
    this.rules = await Promise.all(
      Rules.filter(({ State }) => State !== 'DISABLED').map(async (rule) => ({
        arn: rule.Arn ?? '',
        pattern: rule.EventPattern ? JSON.parse(rule.EventPattern) : undefined,
        everySeconds: rateSeconds(rule.ScheduleExpression),
        targets: (await client.listTargetsByRule({ Rule: rule.Name })).Targets ?? [],
      })),
    );
    for (const cancel of this.schedules.values()) cancel();
    this.schedules.clear();
    for (const rule of this.rules) this.schedule(rule);
  }

  put(source: string, detailType: string, resources: string[], detail: unknown): void {
    this.deliver(this.envelope(source, detailType, resources, detail));
  }

  deliver(event: object): void {
    for (const rule of this.rules) if (rule.pattern && matchesPattern(rule.pattern, event)) this.fire(rule, event);
  }

  /** For the endpoint. moto itself serves the targets that are queues and log groups. */
  putEventsRule(): Rule {
    return {
      service: 'events',
      actions: ['PutEvents'],
      handle: async (call, next) => {
        const reply = await next(call);
        if (!succeeded(reply)) return reply;
        const results: { EventId?: string }[] = JSON.parse(reply.body.toString()).Entries;
        for (const [index, entry] of (call.json.Entries as PutEntry[]).entries()) {
          const { Source = '', DetailType = '', Detail = '{}', Resources = [], EventBusName = 'default' } = entry;
          const accepted = results[index]?.EventId && /(^|\/)default$/.test(EventBusName);
          if (accepted) this.put(Source, DetailType, Resources, JSON.parse(Detail));
        }
        return reply;
      },
    };
  }

  private envelope(source: string, detailType: string, resources: string[], detail: unknown): object {
    const time = new Date().toISOString().replace(/\.\d+/, '');
    const { region } = this.context;
    return {
      version: '0',
      id: randomUUID(),
      'detail-type': detailType,
      source,
      account: ACCOUNT_ID,
      time,
      region,
      resources,
      detail,
    };
  }

  private schedule(rule: DeployedRule): void {
    if (!rule.everySeconds) return;
    const cancel = this.context.clock.after(rule.everySeconds, () => {
      this.fire(rule, this.envelope('aws.events', 'Scheduled Event', [rule.arn], {}));
      this.schedule(rule);
    });
    this.schedules.set(rule.arn, cancel);
  }

  private fire(rule: DeployedRule, event: object): void {
    if (this.dropped.some((pattern) => matchesPattern(pattern, event))) return;
    for (const target of rule.targets) {
      this.send(target, event).catch((error) =>
        console.error(`The rule ${rule.arn} could not reach ${target.Arn}:`, error),
      );
    }
  }

  private async send({ Arn = '', Input }: Target, event: object): Promise<void> {
    const input = Input ?? JSON.stringify(event);
    const service = Arn.split(':')[2];
    if (service === 'lambda') await this.functions.invokeAsync(Arn, JSON.parse(input));
    if (service === 'states') await this.sfn.startExecution({ stateMachineArn: Arn, input });
  }
}
