// The smallest clusters that can undergo every operation, told by the few things in which they differ.

export interface Shape {
  version: '1.33' | '1.34';
  members: 1 | 3;
  workers: number;
  /** The workers have the other instance type, and the other subnet of their zone. */
  moved: boolean;
  /** There is a second worker group. */
  spare: boolean;
}

export const SMALLEST: Shape = { version: '1.34', members: 1, workers: 1, moved: false, spare: false };

/** It names all that the observer compares with the machines. */
export function specOf({ version, members, workers, moved, spare }: Shape) {
  const group = (name: string, size: number, elsewhere: boolean) => ({
    name,
    min: size,
    max: size,
    instanceTypes: [elsewhere ? 't3.large' : 't3.medium'],
    subnets: [elsewhere ? 'second' : 'first'],
  });
  const subnets = ['first', ...(moved ? ['second'] : [])].map((name) => ({ name, zone: 'us-east-1a', type: 'public' }));
  return {
    kubernetesVersion: version,
    network: { egress: 'public', subnets },
    controlPlane: { count: members, instanceType: 't3.medium', subnets: ['first'] },
    workers: [group('default', workers, moved), ...(spare ? [group('spare', 1, false)] : [])],
    lifecycle: { drift: 'repair' },
  };
}
