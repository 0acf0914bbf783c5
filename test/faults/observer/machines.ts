// What a cluster's machines run, from EC2, their user data and the configuration that it names.
import type { Site } from '../site';

export interface Machine {
  id: string;
  /** `control-plane` for every member. */
  pool: string;
  version: string;
  type: string;
  subnet: string;
  /** Of a member's API server, as its console last told them. */
  flags?: string;
  /** Marks of a member's keys, likewise. */
  keys?: { uses: string[]; trusts: string[] };
}

const tagOf = ({ Tags = [] }, key: string) => Tags.find(({ Key }) => Key === key)?.Value;

export class Machines {
  /** Nothing of this changes in an instance's life. */
  private readonly known = new Map<string, Machine>();

  constructor(
    private readonly site: Site,
    private readonly name: string,
  ) {}

  async list(): Promise<Machine[]> {
    const Filters = [
      { Name: 'tag:slipway:cluster-name', Values: [this.name] },
      { Name: 'instance-state-name', Values: ['pending', 'running'] },
    ];
    const { Reservations = [] } = await this.site.aws.ec2.describeInstances({ Filters });
    const instances = Reservations.flatMap(({ Instances }) => Instances);
    for (const each of instances) if (!this.known.has(each.InstanceId)) await this.learn(each);
    return Promise.all(instances.map(({ InstanceId }) => this.withFlags(this.known.get(InstanceId))));
  }

  private async withFlags(machine: Machine): Promise<Machine> {
    if (machine.pool !== 'control-plane') return machine;
    const { Output = '' } = await this.site.aws.ec2.getConsoleOutput({ InstanceId: machine.id });
    const last = (pattern: RegExp) => [...atob(Output).matchAll(pattern)].at(-1)?.[1];
    return { ...machine, flags: last(/runs with (.*)/g), keys: JSON.parse(last(/Keys: (.*)/g) ?? 'null') ?? undefined };
  }

  private async learn({ InstanceId, InstanceType, SubnetId }) {
    const { ec2 } = this.site.aws;
    const { UserData } = await ec2.describeInstanceAttribute({ InstanceId, Attribute: 'userData' });
    const [, configKey] = /"configKey":\s*"([^"]+)"/.exec(Buffer.from(UserData.Value, 'base64').toString());
    const { role, group, cluster } = await this.site
      .read(configKey)
      .catch(() => ({ group: 'one with no configuration' }));
    const [subnet] = (await ec2.describeSubnets({ SubnetIds: [SubnetId] })).Subnets;
    this.known.set(InstanceId, {
      id: InstanceId,
      pool: role === 'control-plane' ? role : group,
      version: cluster?.kubernetesVersion,
      type: InstanceType,
      subnet: tagOf(subnet, 'slipway:resource').split('/').at(-1),
    });
  }
}

/** How the machines differ from a spec that names each group's size, types and subnets. */
export function differences(machines: Machine[], { kubernetesVersion, api, controlPlane, workers }): string[] {
  const { count, instanceType, subnets } = controlPlane;
  const pools = [{ name: 'control-plane', min: count, max: count, instanceTypes: [instanceType], subnets }, ...workers];
  const sizes = pools.flatMap(({ name, min, max }) => {
    const { length } = machines.filter(({ pool }) => pool === name);
    return length < min || length > max ? [`${name} has ${length} machines, not ${min} to ${max}`] : [];
  });
  const settings = machines.flatMap(({ id, pool, version, type, subnet, flags }) => {
    const wanted = pools.find(({ name }) => name === pool);
    if (!wanted) return [`${id} is in ${pool}, which the spec does not have`];
    return [
      !`${version}.`.startsWith(`${kubernetesVersion}.`) && `${id} runs ${version}, not ${kubernetesVersion}`,
      !wanted.instanceTypes.includes(type) && `${id} is a ${type}, not a ${wanted.instanceTypes}`,
      !wanted.subnets.includes(subnet) && `${id} is in the subnet ${subnet}, not in ${wanted.subnets}`,
      flags && flags !== JSON.stringify(api.extraArgs) && `${id} runs with ${flags}, not the spec's flags`,
    ].filter(Boolean);
  });
  return [...sizes, ...settings];
}

/** A member that uses a key which another does not trust is cut off from it, or writes Secrets that it cannot read. */
export function distrust(machines: Machine[]): string[] {
  const members = machines.filter(({ keys }) => keys);
  return members.flatMap((user) =>
    members.flatMap((other) =>
      user.keys.uses.every((key) => other.keys.trusts.includes(key))
        ? []
        : `${other.id} does not trust a key of ${user.id}`,
    ),
  );
}
