// For tests of changes that stop halfway. Their clusters run side by side in one fleet.
import { type Fleet, withWorkers } from './fleet';
import { http, specOf } from './workflows';

export const [OLD, NEW] = ['1.33.4', '1.34.3'];
export const ZONE = 'us-east-1a';

export const at = (kubernetesVersion, rest = {}) =>
  withWorkers([{ name: 'default' }], { kubernetesVersion, timeouts: { drain: '5s' }, ...rest });

export const blocked = (instanceId) => [{ kind: 'drain-blocked', instanceId, pod: 'shop/db-0', budget: 'shop/db' }];

/** Private subnets of these names behind one NAT gateway. The member is in `core`, and the workers in the last. */
export const inSubnets = (names: string[], rest = {}) => ({
  network: {
    subnets: [
      { name: 'edge', zone: ZONE, type: 'public' },
      ...['core', ...names].map((name) => ({ name, zone: ZONE, type: 'private' })),
    ],
  },
  controlPlane: { subnets: ['core'] },
  workers: [{ name: 'default', min: 1, max: 1, subnets: names.slice(-1) }],
  timeouts: { drain: '5s' },
  ...rest,
});

/** What the nodes run, as a member sees them now. */
export async function nodeVersions(fleet: Fleet, name) {
  const { nodes } = await fleet.validation(name);
  return [...new Set(nodes.map(({ version }) => version))].sort();
}

export const pendingIn = async (fleet: Fleet, name) =>
  (await fleet.validation(name)).failures.filter(({ kind }) => kind === 'Pending').map((each) => each.name);

export const put = (fleet: Fleet, name, spec) => http(fleet, 'PUT', `/clusters/${name}`, specOf(name, spec));

/** Where the default route of a subnet leads, if it has one. */
export async function wayOutOf(fleet: Fleet, subnetId) {
  const Filters = [{ Name: 'association.subnet-id', Values: [subnetId] }];
  const [table] = (await fleet.aws.ec2.describeRouteTables({ Filters })).RouteTables;
  return table?.Routes.find((route) => route.DestinationCidrBlock === '0.0.0.0/0')?.NatGatewayId;
}

export const subnetExists = async (fleet: Fleet, id) =>
  (await fleet.aws.ec2.describeSubnets({ Filters: [{ Name: 'subnet-id', Values: [id] }] })).Subnets.length > 0;
