// Gives each running instance a machine, once it has booted and can download, and ends it with the instance.
import { setTimeout as delay } from 'node:timers/promises';
import type { WayOut } from '../../lib/agent/base/host';
import { messageOf } from '../../lib/failure';
import type { MachineSeed } from '../../lib/protocol/machine-config';
import { seedOf } from '../../lib/protocol/user-data';
import type { RuleContext } from '../endpoint/rule';
import { Egress } from './egress';
import { durationName, type Instance } from './instances';
import type { Machine, MachineKind, Machines } from './machine';

interface Boot {
  instance: Instance;
  lines: string[];
  machine?: Machine;
  managed: boolean;
  ended: boolean;
}

export class Boots implements Machines {
  private readonly boots = new Map<string, Boot>();
  private readonly byAddress = new Map<string, Boot>();
  private readonly egress: Egress;
  private stopped = false;

  constructor(
    private readonly context: RuleContext,
    private readonly kind: MachineKind | undefined,
  ) {
    this.egress = new Egress(context);
  }

  of(instanceId: string): Machine | undefined {
    const boot = this.boots.get(instanceId);
    return boot?.ended ? undefined : boot?.machine;
  }

  at(vpcId: string, address: string): Machine | undefined {
    const boot = this.byAddress.get(`${vpcId}/${address}`);
    return boot?.ended ? undefined : boot?.machine;
  }

  managed(): Instance[] {
    return [...this.boots.values()].filter((boot) => boot.managed && !boot.ended).map((boot) => boot.instance);
  }

  consoleOutput(instanceId: string): string | undefined {
    const boot = this.boots.get(instanceId);
    return boot && [...boot.lines, boot.machine?.consoleOutput() ?? ''].join('\n');
  }

  follow(instance: Instance): void {
    if (instance.state !== 'running') {
      void this.end(this.boots.get(instance.id));
      return;
    }
    // User data runs at an instance's first start only.
    const bootParams = this.boots.has(instance.id) ? undefined : seedOf(instance.userData);
    if (!bootParams || !this.kind || this.stopped) return;
    const boot: Boot = { instance, lines: [], managed: false, ended: false };
    this.boots.set(instance.id, boot);
    this.byAddress.set(`${instance.vpcId}/${instance.address}`, boot);
    this.start(boot, bootParams, this.kind).catch((error) =>
      boot.lines.push(`The machine failed: ${messageOf(error)}`),
    );
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await Promise.all([...this.boots.values()].map((boot) => this.end(boot)));
    await this.kind?.stop();
  }

  private async start(boot: Boot, bootParams: MachineSeed, kind: MachineKind): Promise<void> {
    const { clock, duration } = this.context;
    const { instance } = boot;
    const name = durationName(instance.tags);
    await clock.sleep(duration('instanceBoot', name));
    let open = (): void => {};
    const opened = new Promise<void>((resolve) => {
      open = resolve;
    });
    const wayOut = { isOpen: false, opened: () => opened } satisfies WayOut;
    let isStaged: boolean | undefined;
    // The way to a proxy is taken to be there.
    const works = async (): Promise<boolean> =>
      Boolean(bootParams.proxy) || this.egress.works(instance).catch(() => false);
    for (let look = 0; !boot.ended && !(await works()); look++) {
      if (look === 0) boot.lines.push(`Downloads fail: ${instance.subnetId} has no working default route. Retrying.`);
      isStaged ??= await kind.findsNodeStaged?.(instance, bootParams).catch(() => false);
      if (isStaged && !boot.machine && (await this.egress.hasS3Endpoint(instance).catch(() => false)) && !boot.ended) {
        boot.machine = kind.start(instance, bootParams, wayOut);
      }
      const pause = Math.max(look < 200 ? 150 : 1000, 500 / clock.scale);
      // Machines of one subnet look at the same moments, and so share each look.
      await delay(pause - (Date.now() % pause), undefined, { ref: false });
    }
    if (boot.ended) return;
    Object.assign(wayOut, { isOpen: true });
    open();
    boot.machine ??= kind.start(instance, bootParams, wayOut);
    // The SSM Agent registers with the instance's role.
    await clock.sleep(duration('ssmRegistration', name));
    boot.managed = instance.profile !== undefined;
  }

  private async end(boot: Boot | undefined): Promise<void> {
    if (!boot) return;
    boot.ended = true;
    await boot.machine?.stop();
  }
}
