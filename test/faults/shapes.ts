// The smallest clusters that can undergo every operation, told by the few things in which they differ.

export interface Shape {
  version: '1.33' | '1.34';
  members: 1 | 3;
  workers: number;
  /** Each move gives the workers the other instance type, a new label, and a new subnet in the place of their last. */
  moves: number;
  /** There is a second worker group. */
  spare: boolean;
  /** The value of one of the API server's flags, which members take in place. */
  hours: number;
  /** There is a private subnet too, with a NAT gateway. */
  nat: boolean;
}

export const SMALLEST: Shape = {
  version: '1.34',
  members: 1,
  workers: 1,
  moves: 0,
  spare: false,
  hours: 1,
  nat: false,
};

/** It names all that the observer compares with the machines. */
export function specOf({ version, members, workers, moves, spare, hours, nat }: Shape) {
  const group = (name: string, size: number, move: number) => ({
    name,
    min: size,
    max: size,
    instanceTypes: [move % 2 ? 't3.large' : 't3.medium'],
    labels: { move: String(move) },
    subnets: [`subnet-${move}`],
  });
  const subnets = [...new Set([0, moves])].map((move) => ({
    name: `subnet-${move}`,
    zone: 'us-east-1a',
    type: 'public',
  }));
  return {
    kubernetesVersion: version,
    network: nat
      ? { egress: 'nat', subnets: [...subnets, { name: 'behind', zone: 'us-east-1a', type: 'private' }] }
      : { egress: 'public', subnets },
    api: { extraArgs: { 'event-ttl': `${hours}h` } },
    controlPlane: { count: members, instanceType: 't3.medium', subnets: ['subnet-0'] },
    workers: [group('default', workers, moves), ...(spare ? [group('spare', 1, 0)] : [])],
    lifecycle: { drift: 'repair' },
  };
}
