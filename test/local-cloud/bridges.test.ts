// The local cloud's own parts, tried with small functions and state machines that are deployed beside the stack.
import { EventBridge } from '@aws-sdk/client-eventbridge';
import { Lambda } from '@aws-sdk/client-lambda';
import { SFN } from '@aws-sdk/client-sfn';
import { strToU8, zipSync } from 'fflate';
import { packageRoot } from '../../lib/package-root';
import { matchesPattern } from '../../local-cloud/bridges/event-pattern';
import { type Cloud, startCloud } from '../support/cloud';
import { eventually } from '../support/eventually';

const SOURCE = `
const { S3 } = require(${JSON.stringify(`${packageRoot()}/node_modules/@aws-sdk/client-s3`)});
exports.handler = async (event) => {
  if (event.fail) throw Object.assign(new Error('as asked'), { name: event.fail });
  if (event.sleep) await new Promise((resolve) => setTimeout(resolve, event.sleep));
  const Key = event.key ?? event.detail?.key ?? (event.detail?.status && event.detail.status + ' ' + event.detail.name);
  if (Key) await new S3().putObject({ Bucket: 'probe', Key, Body: JSON.stringify(event) });
  return { pid: process.pid, greeting: process.env.GREETING };
};`;

let cloud: Cloud;
let lambda: Lambda;
let sfn: SFN;
let events: EventBridge;
let roleArn: string;
let probe: string;

async function createFunction(FunctionName: string, Timeout: number) {
  const Code = { S3Bucket: 'probe', S3Key: 'code.zip' };
  const Environment = { Variables: { GREETING: 'hello' } };
  const input = { FunctionName, Timeout, Code, Environment, Role: roleArn, Handler: 'index.handler' };
  return (await lambda.createFunction({ ...input, Runtime: 'nodejs24.x' })).FunctionArn;
}

beforeAll(async () => {
  cloud = await startCloud({ timeScale: 600, lambdaConcurrency: 2, settings: { sweepMinutes: 360 } });
  const { config, iam, s3 } = cloud.clients;
  [lambda, sfn, events] = [new Lambda(config), new SFN(config), new EventBridge(config)];
  const Statement = [{ Effect: 'Allow', Principal: { Service: 'lambda.amazonaws.com' }, Action: 'sts:AssumeRole' }];
  const AssumeRolePolicyDocument = JSON.stringify({ Version: '2012-10-17', Statement });
  roleArn = (await iam.createRole({ RoleName: 'probe', AssumeRolePolicyDocument })).Role.Arn;
  await s3.createBucket({ Bucket: 'probe' });
  await s3.putObject({ Bucket: 'probe', Key: 'code.zip', Body: zipSync({ 'index.js': strToU8(SOURCE) }) });
  probe = await createFunction('probe', 60);
});
afterAll(() => cloud?.stop());

async function invoke(event: object, FunctionName = 'probe') {
  const { Payload, FunctionError } = await lambda.invoke({ FunctionName, Payload: JSON.stringify(event) });
  return { FunctionError, ...JSON.parse(Payload.transformToString()) };
}

const written = async () => (await cloud.clients.s3.listObjectsV2({ Bucket: 'probe' })).Contents.map(({ Key }) => Key);

async function createMachine(name: string, States: object) {
  const definition = JSON.stringify({ StartAt: Object.keys(States)[0], States });
  return (await sfn.createStateMachine({ name, definition, roleArn })).stateMachineArn;
}

async function execute(stateMachineArn: string, input: object = {}) {
  const { executionArn } = await sfn.startExecution({ stateMachineArn, input: JSON.stringify(input) });
  return eventually(async () => {
    const execution = await sfn.describeExecution({ executionArn });
    return execution.status !== 'RUNNING' && execution;
  });
}

describe('functions', () => {
  test('a function stays warm, has its deployed environment, and is the caller in the call log', async () => {
    const first = await invoke({ key: 'first' });
    expect(await invoke({})).toEqual({ pid: first.pid, greeting: 'hello' });
    expect(cloud.calls()).toContainEqual(expect.objectContaining({ action: 'PutObject', caller: 'probe' }));
  });

  test('a function that outruns its time-out is ended', async () => {
    await createFunction('hasty', 1);
    expect(await invoke({ sleep: 60_000 }, 'hasty')).toMatchObject({ errorType: 'Sandbox.Timedout' });
  });

  test('a crash fault kills the process after its call took effect', async () => {
    await cloud.faults([{ service: 's3', action: 'PutObject', caller: 'probe', when: 'crash', times: 1 }]);
    expect(await invoke({ key: 'last-words' })).toMatchObject({ errorType: 'Runtime.ExitError' });
    expect(await written()).toContain('last-words');
    expect(await invoke({})).toMatchObject({ greeting: 'hello' });
  });
});

describe('state machines', () => {
  test("a function's error is caught by its name, and an hour's wait follows the time scale", async () => {
    const machine = await createMachine('caught', {
      Call: { Type: 'Task', Resource: probe, Catch: [{ ErrorEquals: ['Refused'], Next: 'Pause' }], End: true },
      Pause: { Type: 'Wait', Seconds: 600, End: true },
    });
    const { status, output } = await execute(machine, { fail: 'Refused' });
    expect([status, JSON.parse(output).Error]).toEqual(['SUCCEEDED', 'Refused']);
  });

  test('past the concurrency limit a task fails with Lambda.TooManyRequestsException', async () => {
    const machine = await createMachine('crowded', { Call: { Type: 'Task', Resource: probe, End: true } });
    const ends = await Promise.all([1, 2, 3].map(() => execute(machine, { sleep: 3_000 })));
    expect(ends.map(({ status, error }) => error ?? status)).toContain('Lambda.TooManyRequestsException');
  });

  test('a Choice on a missing value fails, unless it asks whether the value is there', async () => {
    const choice = (name: string, test: object) =>
      createMachine(name, {
        Ask: { Type: 'Choice', Choices: [{ Variable: '$.absent', ...test, Next: 'End' }], Default: 'End' },
        End: { Type: 'Succeed' },
      });
    expect(await execute(await choice('equals', { StringEquals: 'x' }))).toMatchObject({ error: 'States.Runtime' });
    expect(await execute(await choice('present', { IsPresent: true }))).toMatchObject({ status: 'SUCCEEDED' });
  });

  test('States.ALL does not catch States.Runtime', async () => {
    const Catch = [{ ErrorEquals: ['States.ALL'], Next: 'End' }];
    const machine = await createMachine('runtime', {
      Call: { Type: 'Task', Resource: probe, Parameters: { 'x.$': '$.absent' }, Catch, Next: 'End' },
      End: { Type: 'Succeed' },
    });
    expect(await execute(machine)).toMatchObject({ status: 'FAILED', error: 'States.Runtime' });
  });
});

describe('rules', () => {
  async function createRule(Name: string, rule: object, Input?: string) {
    await events.putRule({ Name, ...rule });
    await events.putTargets({ Rule: Name, Targets: [{ Id: 'probe', Arn: probe, Input }] });
  }

  test.each([1, 999_999])('a stop, even at once, aborts a loop of %i s waits and reaches a rule', async (Seconds) => {
    const stateMachineArn = await createMachine(`stopped-${Seconds}`, {
      Spin: { Type: 'Wait', Seconds, Next: 'Spin' },
    });
    const detail = { stateMachineArn: [stateMachineArn], status: ['ABORTED'] };
    await createRule(`stops-${Seconds}`, { EventPattern: JSON.stringify({ source: ['aws.states'], detail }) });
    const names = Array.from({ length: 20 }, (_, run) => `${Seconds}-${run}`);
    for (const name of names) await sfn.stopExecution(await sfn.startExecution({ stateMachineArn, name }));

    const told = async () => (await written()).filter((key) => key.includes(` ${Seconds}-`));
    await eventually(async () => (await told()).length >= names.length);
    expect(await told()).toEqual(names.map((name) => `ABORTED ${name}`).sort());
    const { executions } = await sfn.listExecutions({ stateMachineArn });
    expect(executions.map(({ status }) => status)).toEqual(names.map(() => 'ABORTED'));
  });

  test('a put event is delivered, unless it is one of those to drop', async () => {
    await createRule('puts', { EventPattern: JSON.stringify({ source: ['test'] }) });
    await cloud.dropEvents([{ detail: { key: ['lost'] } }]);
    for (const key of ['lost', 'delivered']) {
      await events.putEvents({ Entries: [{ Source: 'test', DetailType: 'Test', Detail: JSON.stringify({ key }) }] });
    }
    await eventually(async () => (await written()).includes('delivered'));
    expect(await written()).not.toContain('lost');
    await expect(cloud.dropEvents(['aws.states'])).rejects.toThrow(/array of event patterns/);
  });

  test("a schedule fires on the model's clock", async () => {
    await createRule('ticks', { ScheduleExpression: 'rate(10 minutes)' }, JSON.stringify({ key: 'tick' }));
    expect(await eventually(async () => (await written()).find((key) => key === 'tick'))).toBe('tick');
    await events.disableRule({ Name: 'ticks' });
  });

  test.each([
    [{ a: ['x', 'y'] }, { a: 'y' }, true],
    [{ a: ['x'] }, { a: ['w', 'x'] }, true],
    [{ a: ['x'] }, {}, false],
    [{ a: { b: [1] } }, { a: { b: '1' } }, false],
    [{ a: [{ prefix: 'x' }] }, { a: 'xy' }, true],
    [{ a: [{ exists: false }] }, {}, true],
    [{ a: [{ 'anything-but': ['x'] }] }, { a: 'x' }, false],
  ])('the pattern %j on %j is %s', (pattern, event, matches) => {
    expect(matchesPattern(pattern, event)).toBe(matches);
  });
});

describe('the API', () => {
  test('deployed routes answer unsigned requests, with or without the stage, and other routes do not', async () => {
    const status = async (path: string, method = 'GET') => (await fetch(cloud.apiUrl + path, { method })).status;
    expect([await status('/clusters'), await status('/v1/clusters'), await status('/clusters/absent')]).toEqual([
      200, 200, 404,
    ]);
    expect([await status('/nowhere'), await status('/clusters', 'PATCH')]).toEqual([403, 403]);
  });

  test('a body in UTF-16 reaches the function undamaged', async () => {
    const body = Buffer.from('\ufeffmetadata: {name: demo}\nspec: {netwrk: {}}\n', 'utf16le');
    const response = await fetch(`${cloud.apiUrl}/clusters`, { method: 'POST', body });
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining('netwrk')]);
  });

  test('a web page cannot call it', async () => {
    const response = await fetch(`${cloud.apiUrl}/clusters`, { headers: { origin: 'https://example.com' } });
    expect(response.status).toBe(403);
  });
});
