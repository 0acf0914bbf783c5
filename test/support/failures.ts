// One local cloud for a test file whose clusters fail side by side. Importing this starts it.
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { SFN } from '@aws-sdk/client-sfn';
import { type Clients, clientsOf } from '../../local-cloud/endpoint/clients';
import type { FaultInput } from '../../local-cloud/endpoint/faults';
import { type MachineFault, setMachineFaults } from '../../local-cloud/machines/faults';
import type { Account } from './account';
import { type Cloud, startCloud } from './cloud';
import { accountOf, clusterNow, operationNow, SMALL, specOf, start, until } from './workflows';

export const LONG = 900_000;

export let cloud: Cloud;
/** Clients that meet no fault. */
export let aws: Clients;
export let sfn: SFN;
export let emptyAccount: Account;

beforeAll(async () => {
  cloud = await startCloud({ timeScale: 5, settings: { sweepMinutes: 360 } });
  aws = clientsOf(cloud.awsEndpoint, cloud.region);
  sfn = new SFN(aws.config);
  emptyAccount = await accountOf(cloud);
}, 300_000);
afterAll(() => cloud?.stop());

const active = new Set<FaultInput | MachineFault>();
let sending: Promise<unknown> = Promise.resolve();

function sendFaults() {
  sending = sending.then(async () => {
    await cloud.faults([...active].filter((fault) => 'service' in fault));
    await setMachineFaults(
      aws.ssm,
      [...active].filter((fault) => 'kind' in fault),
    );
  });
  return sending;
}

/** Adds to the other tests' faults, whose counts start again. Gives the way to take these away. */
export async function inject(...faults: (FaultInput | MachineFault)[]) {
  for (const fault of faults) active.add(fault);
  await sendFaults();
  return () => {
    for (const fault of faults) active.delete(fault);
    return sendFaults();
  };
}

/** A small cluster whose one group has the cluster's name, so that a machine fault can single it out. */
export const small = (name: string, spec = {}) =>
  specOf(name, { ...SMALL, workers: [{ name, min: 1, max: 1 }], ...spec });

export const put = (name: string, spec = {}) => start(cloud, 'PUT', `/clusters/${name}`, small(name, spec));

/** Keeps this cluster's create waiting, before it has any machine. */
export const stall = (name: string) =>
  inject({ service: 'autoscaling', action: 'CreateAutoScalingGroup', containing: name });

export function waitingFor(operation, stage: string, text: string | RegExp) {
  return until(async () => {
    const { steps } = await operationNow(cloud, operation);
    expect(steps.find(({ name }) => name === stage)).toMatchObject({
      status: 'running',
      waitingFor: expect.stringMatching(text),
    });
    return steps;
  });
}

export function executionsOf({ executions }) {
  return until(async () => {
    const all = await Promise.all(executions.map(({ arn }) => sfn.describeExecution({ executionArn: arn })));
    return all.every(({ status }) => status !== 'RUNNING') && all;
  });
}

/** Whatever in the account bears the cluster's id. */
export async function belongingTo(clusterId: string) {
  // A listing fails if another test's cluster loses something in the middle of it.
  const kinds = Object.entries(await until(() => accountOf(cloud))).map(([kind, items]) => [
    kind,
    items.filter((item) => JSON.stringify(item).includes(clusterId)),
  ]);
  return Object.fromEntries(kinds.filter(([, items]) => items.length > 0));
}

export async function recordNow(name: string) {
  const Key = { pk: { S: `CLUSTER#${name}` }, sk: { S: 'RECORD' } };
  return (await new DynamoDB(aws.config).getItem({ TableName: cloud.stack.table, Key })).Item;
}

/** The record is closed, with no step left running, and the lease is free. */
export async function expectClosed(operation, status: string, code: string) {
  const now = await operationNow(cloud, operation);
  expect(now).toMatchObject({
    status,
    endedAt: expect.any(String),
    error: { code, hint: expect.stringMatching(/\w/) },
  });
  expect(now.steps.filter((step) => step.status === 'running')).toEqual([]);
  expect((await recordNow(operation.cluster)).leaseHolder).toBeUndefined();
  expect((await clusterNow(cloud, operation.cluster)).phase).toBe('failed');
}
