// The local cloud's compute: Auto Scaling, instances, their machines, Run Command and the load balancer's data path.
import { resolve } from 'node:path';
import { editXml } from './endpoint/reply';
import { afterSuccess, type Rule, type RuleContext, type RuleSet } from './endpoint/rule';
import { Boots } from './machines/boots';
import { type CloudEvent, type Emit, emitter } from './machines/events';
import { MachineFaults } from './machines/faults';
import { Instances } from './machines/instances';
import { LoadBalancers } from './machines/load-balancer/load-balancers';
import { TargetHealth } from './machines/load-balancer/target-health';
import type { MachineKind } from './machines/machine';
import { dataRule } from './machines/modelled/data';
import { ModelledMachines } from './machines/modelled/machines';
import type { Surroundings } from './machines/process/machine';
import { ProcessMachines } from './machines/process/machines';
import { VmMachines } from './machines/vm/machines';
import type { MachineMode } from './options';
import { autoScalingRules } from './rules/auto-scaling';
import { runCommandRules } from './rules/ssm/run-command';

export interface FleetOptions {
  /** With `none`, groups and instances behave as usual and nothing runs on them. */
  kind: 'none' | MachineMode;
  /** Where process machines and guests keep their files and volumes. They need it. */
  folder?: string;
  /** The URL of the mirror for guests, and for process machines whose spec names none. */
  mirror?: string;
  /** Takes the events of EC2 and Auto Scaling. */
  onEvent?: (event: CloudEvent) => unknown;
}

export interface Fleet {
  /** For the endpoint, as its innermost rules. */
  rules: RuleSet;
  /** Ends every machine, and waits for that. */
  stop(): Promise<void>;
}

/** EC2 guide, "Spot Instance interruption notices". */
const SPOT_NOTICE_SECONDS = 120;

function interrupt(context: RuleContext, instances: Instances, emit: Emit, instanceId: string): void {
  const instance = instances.get(instanceId);
  if (instance?.state !== 'running') return;
  const detail = { 'instance-id': instanceId, 'instance-action': 'terminate' };
  emit('aws.ec2', 'EC2 Spot Instance Interruption Warning', [instance.arn], detail);
  context.clock.after(SPOT_NOTICE_SECONDS, () => context.aws.ec2.terminateInstances({ InstanceIds: [instanceId] }));
}

function machineRules(boots: Boots, kind: MachineKind | undefined): Rule[] {
  return [
    {
      service: 'ec2',
      actions: ['GetConsoleOutput'],
      handle: async (call, next) =>
        editXml(await next(call), (result) => {
          // SDK GetConsoleOutput: the most recent 64 KB.
          const output = Buffer.from(boots.consoleOutput(call.params.InstanceId ?? '') ?? '');
          result.output = output.subarray(-65_536).toString('base64');
        }),
    },
    afterSuccess('ec2', ['DeleteVolume'], ({ params }) => kind?.forgetVolume(params.VolumeId ?? '')),
  ];
}

function kindOf(
  { kind, folder, mirror }: FleetOptions,
  context: RuleContext,
  instances: Instances,
  faults: MachineFaults,
  balancer: Surroundings['balancer'],
): MachineKind | undefined {
  if (kind === 'none') return undefined;
  if (kind === 'modelled') return new ModelledMachines(context, faults);
  if (!folder) throw new Error('These machines need a folder.');
  if (kind === 'process') return new ProcessMachines({ context, folder: resolve(folder), mirror, balancer });
  if (!mirror) throw new Error('Guests need a mirror.');
  return new VmMachines({ context, folder: resolve(folder), mirror }, instances);
}

export function startFleet(options: FleetOptions): Fleet {
  const parts: { stop(): unknown }[] = [];
  const rules: RuleSet = (context) => {
    const emit = emitter(context.region, options.onEvent);
    const instances = new Instances(context, emit);
    const faults: MachineFaults = new MachineFaults(async (all) => {
      for (const fault of all) {
        if (fault.kind === 'spot-interruption') interrupt(context, instances, emit, fault.instanceId);
      }
      const hung = all.flatMap((fault) => (fault.kind === 'kubelet-hangs' ? [fault.instanceId] : []));
      await Promise.all(instances.alive().map(({ id }) => boots.of(id)?.setKubeletHung?.(hung.includes(id))));
    });
    const kind = kindOf(options, context, instances, faults, (address) => balancers.connect(address));
    const boots: Boots = new Boots(context, kind);
    instances.onChange((instance) => boots.follow(instance));
    const health = new TargetHealth(context, boots);
    const balancers: LoadBalancers = new LoadBalancers(health, options.kind === 'process' || options.kind === 'vm');
    parts.push(health, balancers, boots);
    return [
      faults.rule(),
      ...(kind?.rules?.() ?? []),
      dataRule(),
      ...instances.rules(),
      ...machineRules(boots, kind),
      ...autoScalingRules({ ...context, instances, faults, emit }),
      ...runCommandRules(context, boots, faults),
      ...balancers.rules(),
      ...health.rules(),
    ];
  };
  return {
    rules,
    async stop() {
      await Promise.all(parts.map((part) => part.stop()));
    },
  };
}
