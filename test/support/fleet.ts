// Looking at, and meddling with, clusters that share one local cloud of modelled machines.
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { paginateGetExecutionHistory, SFN } from '@aws-sdk/client-sfn';
import { DynamoDBDocument } from '@aws-sdk/lib-dynamodb';
import { keys } from '../../lib/protocol/layout';
import { clusterKey } from '../../lib/store/table/schema';
import { clientsOf } from '../../local-cloud/endpoint/clients';
import { type MachineFault, setMachineFaults } from '../../local-cloud/machines/faults';
import { type Cloud, startCloud } from './cloud';
import { clusterNow, ended, groupOf, http, specOf, start, until } from './workflows';

const SCHEDULE = { source: ['aws.events'] };

/** Gives a function that sets one attribute of a cluster's record, and gives what it was. */
export function recordSetter({ awsEndpoint, region, stack }: Cloud) {
  const table = DynamoDBDocument.from(new DynamoDB(clientsOf(awsEndpoint, region).config));
  return async (name, path: string, value) => {
    const { Attributes } = await table.update({
      TableName: stack.table,
      Key: clusterKey(name),
      UpdateExpression: `SET ${path} = :value`,
      ExpressionAttributeValues: { ':value': value },
      ReturnValues: 'ALL_OLD',
    });
    return path.split('.').reduce((item, key) => item[key], Attributes);
  };
}

/** The schedule is off, so a sweep runs only when a test asks for one. */
export async function startFleet(options = {}) {
  const cloud = await startCloud({ timeScale: 5, ...options });
  await cloud.dropEvents([SCHEDULE]);
  const aws = clientsOf(cloud.awsEndpoint, cloud.region);
  const table = DynamoDBDocument.from(new DynamoDB(aws.config));
  const Bucket = cloud.stack.bucket;
  const machineFaults = new Map<string, MachineFault[]>();
  let faultsSet = Promise.resolve();

  const read = async (Key) => JSON.parse(await (await aws.s3.getObject({ Bucket, Key })).Body.transformToString());
  const list = async (Prefix) =>
    ((await aws.s3.listObjectsV2({ Bucket, Prefix })).Contents ?? []).map(({ Key }) => Key);
  const machines = async (name, group?) =>
    (await http(cloud, 'GET', `/clusters/${name}/machines`)).body.items.filter(
      (each) => (!group || each.group.startsWith(group)) && !each.state.startsWith('Terminat'),
    );

  return {
    ...cloud,
    /** Clients that meet no fault and no lag. */
    aws,
    sfn: new SFN(aws.config),
    table,
    setInRecord: recordSetter(cloud),
    /** The item, as it is stored. */
    record: async (name) => (await table.get({ TableName: cloud.stack.table, Key: clusterKey(name) })).Item,
    removeFromRecord: (name, path: string) =>
      table.update({ TableName: cloud.stack.table, Key: clusterKey(name), UpdateExpression: `REMOVE ${path}` }),
    read,
    list,
    write: (Key, value) => aws.s3.putObject({ Bucket, Key, Body: JSON.stringify(value) }),
    machines,
    /** The ids of the machines that are not leaving, in the groups whose names start so. */
    ids: async (name, group?) => (await machines(name, group)).map(({ instanceId }) => instanceId).sort(),
    loseEvents: (patterns = []) => cloud.dropEvents([SCHEDULE, ...patterns]),

    /** Replaces one test's faults, and keeps the others'. */
    machineFaults(owner: string, faults: MachineFault[] = []) {
      machineFaults.set(owner, faults);
      faultsSet = faultsSet.then(() => setMachineFaults(aws.ssm, [...machineFaults.values()].flat()));
      return faultsSet;
    },

    /** After asking a member for a fresh status, as the CLI does. */
    async validation(name) {
      const asked = await http(cloud, 'POST', `/clusters/${name}/status`);
      const answered = async () =>
        (await http(cloud, 'GET', `/clusters/${name}/commands/${asked.body.id}`)).body.status !== 'running';
      if (asked.status < 300) await until(answered);
      return (await http(cloud, 'GET', `/clusters/${name}/validation`)).body;
    },

    async sweep() {
      const { id } = await start(cloud, 'POST', '/sweep');
      const result = await until(async () => {
        const { status, body } = await http(cloud, 'GET', `/sweep/${id}`);
        return status === 200 && body.status !== 'running' && body;
      });
      expect(result.status).toBe('succeeded');
      return result;
    },

    plan: async (name, spec) => (await http(cloud, 'POST', `/clusters/${name}/plan`, specOf(name, spec))).body,
    operations: async (name) => (await http(cloud, 'GET', `/clusters/${name}/operations`)).body.items,
    /** An operation that may fail, at its end. */
    tryApply: async (name, spec) => ended(cloud, await start(cloud, 'PUT', `/clusters/${name}`, specOf(name, spec))),
    tryRoll: async (name, options = {}) => ended(cloud, await start(cloud, 'POST', `/clusters/${name}/roll`, options)),
    instance: async (id) => (await aws.ec2.describeInstances({ InstanceIds: [id] })).Reservations[0].Instances[0],

    async resize(name, group, sizes) {
      const { AutoScalingGroupName } = await groupOf(cloud, name, group);
      await aws.autoScaling.updateAutoScalingGroup({ AutoScalingGroupName, ...sizes });
    },

    async history({ arn }) {
      const events = [];
      for await (const page of paginateGetExecutionHistory({ client: new SFN(aws.config) }, { executionArn: arn })) {
        events.push(...page.events);
      }
      return events;
    },

    /** From now on, tells in order what is done to a cluster's machines: `drain i-1`, `snapshot`, `terminate i-1`. */
    async watch(name) {
      const { id } = await clusterNow(cloud, name);
      const from = cloud.calls().length;
      const known = await machines(name);
      const requests = keys.commandRequest(id, '').replace('.json', '');
      const tell = async ({ action, params }) => {
        const ids = Object.values(params).filter((value) => known.some(({ instanceId }) => instanceId === value));
        const onGroup = params.AutoScalingGroupName?.startsWith(id);
        if (action === 'PutObject' && params.Key?.startsWith(requests)) {
          const { verb, args } = await read(params.Key);
          return ['status', 'addons'].includes(verb)
            ? []
            : (args.instanceIds?.map((each) => `${verb} ${each}`) ?? verb);
        }
        if (action === 'DeleteAutoScalingGroup' && onGroup) return 'delete group';
        const word = {
          EnterStandby: 'standby',
          TerminateInstanceInAutoScalingGroup: 'terminate',
          CompleteLifecycleAction: 'release',
        }[action];
        return word ? ids.map((each) => `${word} ${each}`) : [];
      };
      return async (): Promise<string[]> => {
        const calls = cloud.calls().slice(from);
        const told = await Promise.all(calls.filter(({ caller }) => caller.startsWith('Slipway')).map(tell));
        return told.flat().filter((line, index, all) => line !== all[index - 1]);
      };
    },
  };
}

export type Fleet = Awaited<ReturnType<typeof startFleet>>;

/** A cluster with no NAT gateway, and these worker groups, of one machine each unless they say otherwise. */
export const withWorkers = (workers, rest = {}) => ({
  ...rest,
  network: { egress: 'public', ...rest.network },
  workers: workers.map((group) => ({ min: 1, max: group.min ?? 1, ...group })),
});

export async function expectSettled(fleet: Fleet, name: string, spec) {
  expect(await fleet.plan(name, spec)).toMatchObject({ changes: [], problems: [] });
  const { failures, warnings } = await fleet.validation(name);
  expect([...failures, ...warnings.filter(({ kind }) => kind === 'Roll')]).toEqual([]);
  expect((await clusterNow(fleet as Cloud, name)).phase).toBe('ready');
}

export const shared = (a: string[], b: string[]) => a.filter((each) => b.includes(each));
