// EC2 instances with states that take time. moto makes an instance `running` and `terminated` at once.
import { EventEmitter } from 'node:events';
import { RESOURCE_TAG } from '../../lib/resources/shared/tags';
import { type Call, list, structures, withParams } from '../endpoint/call';
import { AwsError, editXml, type Reply, succeeded, xmlReply } from '../endpoint/reply';
import type { Next, Rule, RuleContext } from '../endpoint/rule';
import { editList, elements, text, type Xml } from '../endpoint/xml';
import { arnOf, type Emit } from './events';

const STATE_CODES = { pending: 0, running: 16, 'shutting-down': 32, terminated: 48, stopping: 64, stopped: 80 };
export type InstanceState = keyof typeof STATE_CODES;

export interface Instance {
  id: string;
  arn: string;
  state: InstanceState;
  type: string;
  zone: string;
  vpcId: string;
  subnetId: string;
  address: string;
  privateDnsName: string;
  /** The primary interface, if it existed before the instance. */
  fixedInterfaceId?: string;
  profile?: Xml;
  tags: Record<string, string>;
  userData: string;
}

/** The name under which a group's and its machines' durations are drawn: `control-plane-1`, or a worker group's. */
export function durationName(tags: Record<string, string>, otherwise = ''): string {
  return tags[RESOURCE_TAG]?.split('/').at(-1) ?? otherwise;
}

export function isAlive(instance: Instance): boolean {
  return instance.state === 'pending' || instance.state === 'running';
}

function stateXml(state: InstanceState): Xml {
  return { code: STATE_CODES[state], name: state };
}

export class Instances {
  private readonly byId = new Map<string, Instance>();
  private readonly heldInterfaces = new Set<string>();
  private readonly changes = new EventEmitter();

  constructor(
    private readonly context: RuleContext,
    private readonly emit: Emit,
  ) {}

  get(id: string): Instance | undefined {
    return this.byId.get(id);
  }

  alive(): Instance[] {
    return [...this.byId.values()].filter(isAlive);
  }

  onChange(listener: (instance: Instance) => void): void {
    this.changes.on('change', listener);
  }

  rules(): Rule[] {
    const rule = (action: string, handle: Rule['handle']): Rule => ({ service: 'ec2', actions: [action], handle });
    return [
      rule('RunInstances', (call, next) => this.run(call, next)),
      rule('DescribeInstances', (call, next) => this.describe(call, next)),
      rule('TerminateInstances', (call, next) => this.terminate(call, next)),
      rule('StopInstances', (call, next) => this.follow(call, next, 'stopped')),
      rule('StartInstances', (call, next) => this.follow(call, next, 'running')),
    ];
  }

  private change(instance: Instance, state: InstanceState): void {
    instance.state = state;
    const detail = { 'instance-id': instance.id, state };
    this.emit('aws.ec2', 'EC2 Instance State-change Notification', [instance.arn], detail);
    this.changes.emit('change', instance);
  }

  private async run(call: Call, next: Next): Promise<Reply> {
    const fixedInterfaceId = call.params['NetworkInterface.1.NetworkInterfaceId'];
    if (fixedInterfaceId) {
      // EC2 API reference, error codes: InvalidNetworkInterface.InUse.
      if (this.heldInterfaces.has(fixedInterfaceId)) {
        throw new AwsError('InvalidNetworkInterface.InUse', `Interface: [${fixedInterfaceId}] in use.`);
      }
      this.heldInterfaces.add(fixedInterfaceId);
    }
    const reply = await next(call);
    if (fixedInterfaceId && !succeeded(reply)) this.heldInterfaces.delete(fixedInterfaceId);
    return editXml(reply, (result) => {
      const items = elements(result, 'instancesSet.item');
      // moto gives the profile to the first instance of a launch only.
      const [profile] = elements(result, 'instancesSet.item.iamInstanceProfile');
      for (const item of items) {
        const userData = Buffer.from(call.params.UserData ?? '', 'base64').toString();
        this.add({ ...this.recordOf(item), fixedInterfaceId, profile, userData });
        this.overlay(item);
      }
    });
  }

  private recordOf(item: Xml): Omit<Instance, 'userData'> {
    const id = text(item, 'instanceId');
    return {
      id,
      arn: arnOf('ec2', this.context.region, `instance/${id}`),
      state: 'pending',
      type: text(item, 'instanceType'),
      zone: text(item, 'placement.availabilityZone'),
      vpcId: text(item, 'vpcId'),
      subnetId: text(item, 'subnetId'),
      address: text(item, 'privateIpAddress'),
      privateDnsName: text(item, 'privateDnsName'),
      tags: Object.fromEntries(elements(item, 'tagSet.item').map((tag) => [text(tag, 'key'), text(tag, 'value')])),
    };
  }

  private add(instance: Instance): void {
    this.byId.set(instance.id, instance);
    this.change(instance, 'pending');
    this.context.clock.after(this.context.duration('instanceRunning', durationName(instance.tags)), () => {
      if (instance.state === 'pending') this.change(instance, 'running');
    });
  }

  private overlay(item: Xml): void {
    const instance = this.byId.get(text(item, 'instanceId'));
    if (!instance) return;
    item.instanceState = stateXml(instance.state);
    if (instance.state !== 'terminated') item.iamInstanceProfile ??= instance.profile;
  }

  /** moto would filter by its own idea of the state, so that filter is opened wide and applied here. */
  private async describe(call: Call, next: Next): Promise<Reply> {
    const index = structures(call.params, 'Filter').findIndex((filter) => filter.Name === 'instance-state-name');
    const values = `Filter.${index + 1}.Value`;
    const wanted = list(call.params, values);
    const everyState = Object.fromEntries(Object.keys(STATE_CODES).map((state, at) => [`${values}.${at + 1}`, state]));
    const reply = await next(index < 0 ? call : withParams(call, { [values]: undefined, ...everyState }));
    return editXml(reply, (result) => {
      editList(result, 'reservationSet.item.instancesSet.item', (items) => {
        for (const item of items) this.overlay(item);
        return items.filter((item) => index < 0 || wanted.includes(text(item, 'instanceState.name')));
      });
      editList(result, 'reservationSet.item', (all) => all.filter((one) => elements(one, 'instancesSet.item').length));
    });
  }

  private async terminate(call: Call, next: Next): Promise<Reply> {
    const ids = list(call.params, 'InstanceId');
    const instances = ids.flatMap((id) => this.byId.get(id) ?? []);
    if (ids.length === 0 || instances.length < ids.length || call.params.DryRun === 'true') return next(call);
    const previous = instances.map((instance) => instance.state);
    const ending = instances.filter(({ state }) => state !== 'shutting-down' && state !== 'terminated');
    for (const instance of ending) this.change(instance, 'shutting-down');
    if (ending[0]) {
      const seconds = this.context.duration('instanceTerminate', durationName(ending[0].tags));
      this.context.clock.after(seconds, () => this.finish(ending));
    }
    const item = instances.map((instance, at) => ({
      instanceId: instance.id,
      currentState: stateXml(instance.state),
      previousState: stateXml(previous[at] ?? instance.state),
    }));
    return xmlReply(call, { instancesSet: { item } });
  }

  /** Only now are the instances' volumes and interfaces free. */
  private async finish(instances: Instance[]): Promise<void> {
    await this.context.moto.ec2.terminateInstances({ InstanceIds: instances.map(({ id }) => id) });
    for (const instance of instances) {
      if (instance.fixedInterfaceId) this.heldInterfaces.delete(instance.fixedInterfaceId);
      this.change(instance, 'terminated');
    }
  }

  private async follow(call: Call, next: Next, state: 'running' | 'stopped'): Promise<Reply> {
    const instances = list(call.params, 'InstanceId').flatMap((id) => this.byId.get(id) ?? []);
    const gone = instances.find((instance) => !isAlive(instance) && instance.state !== 'stopped');
    if (gone) throw new AwsError('IncorrectInstanceState', `The instance '${gone.id}' is ${gone.state}.`);
    const reply = await next(call);
    if (succeeded(reply)) for (const instance of instances) if (instance.state !== state) this.change(instance, state);
    return reply;
  }
}
