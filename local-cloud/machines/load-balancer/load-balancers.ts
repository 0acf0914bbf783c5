// A network load balancer's name is a loopback address of its own, where the API's port leads to its targets.
import type { Duplex } from 'node:stream';
import { API_PORT } from '../../../lib/protocol/machine-config';
import { editXml, type Reply, succeeded, xmlResult } from '../../endpoint/reply';
import type { Rule } from '../../endpoint/rule';
import { elements, text } from '../../endpoint/xml';
import { type Listener, listen, loopbackAddress, splice } from '../sockets';
import type { TargetHealth } from './target-health';

export class LoadBalancers {
  private readonly balancers = new Map<string, { address: string; listener?: Listener }>();
  private turn = 0;

  constructor(
    private readonly health: TargetHealth,
    /** False where the machines have no API server to forward to. */
    private readonly forwards: boolean,
  ) {}

  rules(): Rule[] {
    return [
      {
        service: 'elasticloadbalancing',
        actions: ['CreateLoadBalancer', 'DescribeLoadBalancers'],
        handle: async (call, next) => {
          const reply = await next(call);
          if (call.params.Type === 'network' && succeeded(reply)) {
            await this.open(text(xmlResult(reply), 'LoadBalancers.member.LoadBalancerArn'));
          }
          return this.renamed(reply);
        },
      },
      {
        service: 'elasticloadbalancing',
        actions: ['DeleteLoadBalancer'],
        handle: async (call, next) => {
          const reply = await next(call);
          const arn = call.params.LoadBalancerArn ?? '';
          if (succeeded(reply)) {
            this.balancers.get(arn)?.listener?.close();
            this.balancers.delete(arn);
          }
          return reply;
        },
      },
    ];
  }

  /** A connection to a target of the load balancer at this address, if there is one. */
  connect(address: string): Promise<Duplex> | undefined {
    const [arn] = [...this.balancers].find(([, balancer]) => balancer.address === address) ?? [];
    const targets = arn ? this.health.targetsOf(arn) : [];
    return targets[this.turn++ % targets.length]?.connect?.();
  }

  stop(): void {
    for (const { listener } of this.balancers.values()) listener?.close();
  }

  private async open(arn: string): Promise<void> {
    if (this.balancers.has(arn)) return;
    const balancer: { address: string; listener?: Listener } = { address: loopbackAddress() };
    this.balancers.set(arn, balancer);
    if (!this.forwards) return;
    try {
      balancer.listener = await listen({ host: balancer.address, port: API_PORT }, async (client) => {
        const target = await this.connect(balancer.address);
        if (target) splice(client, target);
        else client.destroy();
      });
    } catch (error) {
      console.error(`The load balancer cannot listen on ${balancer.address}:${API_PORT}:`, error);
    }
  }

  private renamed(reply: Reply): Reply {
    if (this.balancers.size === 0) return reply;
    return editXml(reply, (result) => {
      for (const description of elements(result, 'LoadBalancers.member')) {
        const balancer = this.balancers.get(text(description, 'LoadBalancerArn'));
        if (balancer) description.DNSName = balancer.address;
      }
    });
  }
}
