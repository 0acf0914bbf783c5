// An operation is one DynamoDB item, which holds the spec and a record of each of its tasks.
import { machineGroups, subnetsOfGroup } from './groups';
import type { Finding } from './problems';
import type { Cluster, ClusterSpec } from './schema';
import { namedSubnets } from './subnets';
import { LIMITS } from './values/limits';

const ITEM_BYTES = 400 * 1024;
/** For the steps, the notes, an error, and the tasks that every cluster has. */
const FIXED_BYTES = 40 * 1024;
/** A task's record, without the names in it. */
const TASK_BYTES = 200;
/** A name comes in a task's key, in its label, and in the list of what it waited for. */
const NAMES_IN_TASK = 3;
/** In an upgrade, which has the most. */
const TASKS = { group: 10, subnet: 3, serviceAccount: 1 };

const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);
const tasksOf = (name: string, count: number): number => count * (TASK_BYTES + NAMES_IN_TASK * name.length);

/** An estimate, on the high side. */
function progressBytes(spec: ClusterSpec): number {
  const subnets = namedSubnets(spec);
  const groups = machineGroups(spec);
  return sum([
    FIXED_BYTES,
    ...groups.map(({ name }) => tasksOf(name, TASKS.group)),
    ...groups.flatMap((group) => subnetsOfGroup(spec, group, subnets).map(({ name }) => `subnet/${name}`.length)),
    ...subnets.map(({ name }) => tasksOf(name, TASKS.subnet)),
    ...spec.iam.serviceAccounts.map(({ namespace, name }) => tasksOf(`${namespace}/${name}`, TASKS.serviceAccount)),
  ]);
}

export function sizeFindings(cluster: Cluster): Finding[] {
  const bytes = Buffer.byteLength(JSON.stringify(cluster));
  const limit = Math.max(0, Math.min(LIMITS.acceptedBytes, ITEM_BYTES - progressBytes(cluster.spec)));
  if (bytes <= limit) return [];
  const remedy = "move long text into files, with a file's `source` or an add-on's `manifest`";
  const crowded =
    limit < LIMITS.acceptedBytes
      ? '. The limit is this low because its groups, subnets and service accounts need room too: fewer of them, or shorter names, raise it'
      : '';
  return [
    { path: ['spec'], message: `has ${bytes} bytes with its defaults, and the limit is ${limit}: ${remedy}${crowded}` },
  ];
}
