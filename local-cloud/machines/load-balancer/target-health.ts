// The health of IP targets, from checks of the machines behind them. moto calls every target healthy at once.
import { isIP } from 'node:net';
import type { TargetGroup } from '@aws-sdk/client-elastic-load-balancing-v2';
import { RESOURCE_TAG, tagMap } from '../../../lib/resources/shared/tags';
import { type Call, structures } from '../../endpoint/call';
import { SPANS } from '../../endpoint/durations';
import { editXml } from '../../endpoint/reply';
import { afterSuccess, type Rule, type RuleContext } from '../../endpoint/rule';
import { elements, text, type Xml } from '../../endpoint/xml';
import type { Machine, Machines } from '../machine';

interface Target {
  state: 'initial' | 'healthy' | 'unhealthy';
  /** Model time at which its registration ends. It starts once a listener uses the group. */
  registeredAt?: number;
  passes: number;
  failures: number;
  /** Model time until which it gets connections although it has failed its checks. */
  usedUntil?: number;
}

/** A deregistered target. The model times at which it stops being listed, and at which its connections stop. */
interface Leaver {
  port?: string;
  drainsUntil: number;
  usedUntil: number;
}

interface Watched {
  arn: string;
  /** The name under which its registration time is drawn. */
  name: string;
  settings: TargetGroup;
  /** The load balancers whose listeners use it. */
  balancers: string[];
  active: boolean;
  stale: boolean;
  targets: Map<string, Target>;
  leavers: Map<string, Leaver>;
}

// SDK TargetHealth: the states and their reasons.
const HEALTH: Record<Target['state'] | 'unused' | 'draining', Xml> = {
  draining: {
    State: 'draining',
    Reason: 'Target.DeregistrationInProgress',
    Description: 'Target deregistration is in progress',
  },
  unused: {
    State: 'unused',
    Reason: 'Target.NotInUse',
    Description: 'Target group is not configured to receive traffic from the load balancer',
  },
  initial: {
    State: 'initial',
    Reason: 'Elb.RegistrationInProgress',
    Description: 'Target registration is in progress',
  },
  healthy: { State: 'healthy' },
  unhealthy: { State: 'unhealthy', Reason: 'Target.FailedHealthChecks', Description: 'Health checks failed' },
};

/** SDK TargetGroupAttribute. */
const DELAY = { attribute: 'deregistration_delay.timeout_seconds', byDefault: 300 };

const CHANGES = ['CreateListener', 'ModifyListener', 'DeleteListener', 'DeleteLoadBalancer', 'ModifyTargetGroup'];

export class TargetHealth {
  private readonly groups = new Map<string, Watched>();

  constructor(
    private readonly context: RuleContext,
    private readonly machines: Machines,
  ) {}

  /**
   * What is behind the targets that a load balancer sends connections to. With no healthy target, that is all of them.
   * A machine that has gone keeps its share until the checks notice, and a target for a while after it is taken out.
   */
  targetsOf(balancerArn: string): (Machine | undefined)[] {
    const now = this.context.clock.now();
    const groups = [...this.groups.values()].filter((group) => group.active && group.balancers.includes(balancerArn));
    const targets = groups.flatMap((group) => [
      ...[...group.targets].map(([address, { state, usedUntil = 0 }]) => ({ group, address, state, usedUntil })),
      ...[...group.leavers].map(([address, { usedUntil }]) => ({ group, address, state: 'draining', usedUntil })),
    ]);
    const used = targets.filter(({ state, usedUntil }) => state === 'healthy' || now < usedUntil);
    const chosen = used.length ? used : targets.filter(({ state }) => state === 'unhealthy');
    return chosen.map(({ group, address }) => this.machines.at(group.settings.VpcId ?? '', address));
  }

  rules(): Rule[] {
    const after = (actions: string[], effect: (call: Call) => unknown): Rule =>
      afterSuccess('elasticloadbalancing', actions, effect);
    const arnIn = (call: Call): string => call.params.TargetGroupArn ?? '';
    const addressesIn = (call: Call): string[] => structures(call.params, 'Targets.member').map(({ Id }) => Id ?? '');
    return [
      after(['RegisterTargets'], (call) => this.register(arnIn(call), addressesIn(call))),
      after(['DeregisterTargets'], (call) => this.deregister(arnIn(call), addressesIn(call))),
      after(['DeleteTargetGroup'], (call) => this.groups.delete(arnIn(call))),
      after(CHANGES, () => {
        for (const group of this.groups.values()) group.stale = true;
      }),
      {
        service: 'elasticloadbalancing',
        actions: ['DescribeTargetHealth'],
        handle: async (call, next) => {
          const group = this.groups.get(arnIn(call));
          if (group?.stale) await this.refresh(group);
          return editXml(await next(call), (result) => {
            for (const description of elements(result, 'TargetHealthDescriptions.member')) {
              const id = text(description, 'Target.Id');
              const target = group?.targets.get(id);
              if (target) description.TargetHealth = HEALTH[group?.balancers.length ? target.state : 'unused'];
              // moto lists an address a moment before it is watched here, and calls it healthy.
              else if (isIP(id) && text(description, 'TargetHealth.State') === 'healthy')
                description.TargetHealth = HEALTH.initial;
            }
            if (group) this.showDraining(group, addressesIn(call), result);
          });
        },
      },
    ];
  }

  stop(): void {
    this.groups.clear();
  }

  private async register(arn: string, addresses: string[]): Promise<void> {
    const { elbv2 } = this.context.moto;
    const [settings] = (await elbv2.describeTargetGroups({ TargetGroupArns: [arn] })).TargetGroups ?? [];
    if (settings?.TargetType !== 'ip') return;
    const { TagDescriptions } = await elbv2.describeTags({ ResourceArns: [arn] });
    let group = this.groups.get(arn);
    if (!group) {
      const name = tagMap(TagDescriptions?.[0]?.Tags)[RESOURCE_TAG] ?? settings.TargetGroupName ?? '';
      group = {
        arn,
        name,
        settings,
        balancers: [],
        active: false,
        stale: true,
        targets: new Map(),
        leavers: new Map(),
      };
      this.groups.set(arn, group);
      this.schedule(group, 0);
    }
    for (const address of addresses) {
      group.leavers.delete(address);
      if (!group.targets.has(address)) group.targets.set(address, { state: 'initial', passes: 0, failures: 0 });
    }
  }

  /** How long it drains is the group's setting. How long it gets new connections is not. */
  private async deregister(arn: string, addresses: string[]): Promise<void> {
    const group = this.groups.get(arn);
    if (!group) return;
    const { clock, duration, moto } = this.context;
    const traffic = duration('deregisteredTraffic', group.name);
    const leaving = addresses.flatMap((address) => {
      const target = group.targets.get(address);
      if (!target) return [];
      const since = clock.now();
      const usedUntil = target.state === 'healthy' ? since + traffic : (target.usedUntil ?? since);
      const leaver: Leaver = { port: group.settings.Port?.toString(), drainsUntil: Infinity, usedUntil };
      group.targets.delete(address);
      group.leavers.set(address, leaver);
      return [{ leaver, since }];
    });
    const { Attributes } = await moto.elbv2
      .describeTargetGroupAttributes({ TargetGroupArn: arn })
      .catch(() => ({ Attributes: [] }));
    const delay = Number(Attributes?.find(({ Key }) => Key === DELAY.attribute)?.Value ?? DELAY.byDefault);
    // Without modelled latency, both times shrink by the same factor.
    const factor = traffic / SPANS.deregisteredTraffic.aws[1];
    for (const { leaver, since } of leaving) leaver.drainsUntil = since + delay * factor;
  }

  /** moto drops a deregistered target at once. */
  private showDraining(group: Watched, asked: string[], result: Xml): void {
    const now = this.context.clock.now();
    const draining = [...group.leavers]
      .filter(([address, { drainsUntil }]) => now < drainsUntil && (asked.length === 0 || asked.includes(address)))
      .map(([Id, { port }]) => ({ Target: { Id, Port: port }, TargetHealth: HEALTH.draining }));
    if (draining.length === 0) return;
    const others = elements(result, 'TargetHealthDescriptions.member').filter(
      (each) => !draining.some(({ Target }) => Target.Id === text(each, 'Target.Id')),
    );
    result.TargetHealthDescriptions = { member: [...others, ...draining] };
  }

  private async refresh(group: Watched): Promise<void> {
    group.stale = false;
    const { moto, aws } = this.context;
    const { TargetGroups } = await moto.elbv2.describeTargetGroups({ TargetGroupArns: [group.arn] });
    group.settings = TargetGroups?.[0] ?? group.settings;
    const { LoadBalancers = [] } = await aws.elbv2.describeLoadBalancers({});
    const using = [];
    // moto keeps a group's link to a load balancer after the listener has gone.
    for (const balancer of LoadBalancers) {
      const { LoadBalancerArn = '' } = balancer;
      if (!group.settings.LoadBalancerArns?.includes(LoadBalancerArn)) continue;
      const { Listeners = [] } = await moto.elbv2.describeListeners({ LoadBalancerArn });
      if (JSON.stringify(Listeners).includes(group.arn)) using.push(balancer);
    }
    group.balancers = using.map((balancer) => balancer.LoadBalancerArn ?? '');
    group.active = using.some((balancer) => balancer.State?.Code === 'active');
  }

  private schedule(group: Watched, seconds: number): void {
    this.context.clock.after(seconds, async () => {
      if (this.groups.get(group.arn) !== group) return;
      await this.check(group).catch(() => {
        group.stale = true;
      });
      this.schedule(group, this.interval(group));
    });
  }

  /** Without modelled latency, checks come quickly until every target is healthy. */
  private interval(group: Watched): number {
    const { latency, clock } = this.context;
    const configured = group.settings.HealthCheckIntervalSeconds ?? 30;
    if (latency === 'aws') return group.active ? configured : Math.max(2, 0.2 * clock.scale);
    const settled = [...group.targets.values()].every(({ state }) => state === 'healthy');
    return Math.min(configured, (settled ? 2 : 0.4) * clock.scale);
  }

  private async check(group: Watched): Promise<void> {
    if (group.stale || (group.balancers.length > 0 && !group.active)) await this.refresh(group);
    const { clock, duration, lateRegistration } = this.context;
    const { VpcId = '', HealthCheckProtocol, HealthCheckPath = '/' } = group.settings;
    const { HealthyThresholdCount = 5, UnhealthyThresholdCount = 2 } = group.settings;
    const checks = [...group.targets].map(async ([address, target]) => {
      if (group.balancers.length === 0) {
        Object.assign(target, { state: 'initial', registeredAt: undefined, passes: 0, failures: 0 });
        return;
      }
      if (lateRegistration && !group.active) return;
      target.registeredAt ??= clock.now() + duration('targetRegistration', group.name);
      if (!group.active || clock.now() < target.registeredAt) return;
      const path = HealthCheckProtocol === 'TCP' ? undefined : HealthCheckPath;
      const passed = (await this.machines.at(VpcId, address)?.isHealthy(path)) ?? false;
      target.passes = passed ? target.passes + 1 : 0;
      target.failures = passed ? 0 : target.failures + 1;
      if (target.passes >= HealthyThresholdCount) target.state = 'healthy';
      if (target.failures < UnhealthyThresholdCount) return;
      if (target.state === 'healthy') target.usedUntil = clock.now() + duration('unhealthyTraffic', group.name);
      target.state = 'unhealthy';
    });
    await Promise.all(checks);
  }
}
