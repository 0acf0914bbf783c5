// Creates that fail or are cut off, side by side, through the deployed workflows on modelled machines.
import { Lambda } from '@aws-sdk/client-lambda';
import {
  aws,
  belongingTo,
  cloud,
  emptyAccount,
  executionsOf,
  expectClosed,
  inject,
  LONG,
  put,
  recordNow,
  sfn,
  small,
  stall,
  waitingFor,
} from '../support/failures';
import { clusterNow, ended, expectAccount, http, operationNow, purge, until } from '../support/workflows';

const ROLL_BACK = { lifecycle: { onFailure: 'delete' } };

describe('side by side', () => {
  // Not inside a test, since these overlap.
  afterAll(() => expectAccount(cloud, emptyAccount));

  test.concurrent(
    "a machine's failed phase stops the create, `keep` keeps the cluster, and apply resumes it",
    async () => {
      const mend = await inject({ kind: 'phase-fails', group: 'kept', phase: 'join', message: 'The disk is full.' });
      const create = await ended(cloud, await put('kept'));
      await expectClosed(create, 'failed', 'BootFailed');
      expect(create.error.message).toMatch(/Machine i-\w+ of kept failed in its boot phase join: The disk is full/);
      expect(create.error.hint).toContain('slipway diagnose kept');
      expect(await executionsOf(create)).toMatchObject([{ status: 'FAILED', error: 'BootFailed' }]);
      const before = await belongingTo(create.clusterId);

      await mend();
      const refused = await ended(
        cloud,
        await put('kept', { ...ROLL_BACK, controlPlane: { image: 'ami-0000000000000dead' } }),
      );
      expect(refused.error).toMatchObject({
        code: 'PreflightFailed',
        message: expect.stringContaining('ami-0000000000000dead'),
      });
      const resume = await ended(cloud, await put('kept'));
      expect(resume).toMatchObject({ status: 'succeeded', clusterId: create.clusterId });
      expect((await clusterNow(cloud, 'kept')).phase).toBe('ready');
      expect((await belongingTo(create.clusterId)).vpcs).toEqual(before.vpcs);
      await purge(cloud, 'kept');
    },
    LONG,
  );

  test.concurrent.each([
    [
      'quota',
      'ec2',
      'CreateVpc',
      'VpcLimitExceeded',
      'QuotaExceeded',
      /VPC.*CreateVpc with VpcLimitExceeded/,
      /Service Quotas/,
    ],
    [
      'denied',
      'iam',
      'CreateRole',
      'AccessDenied',
      'AccessDenied',
      /role.*CreateRole with AccessDenied/,
      /denies CreateRole/,
    ],
    [
      'capacity',
      'ec2',
      'RunInstances',
      'InsufficientInstanceCapacity',
      'InsufficientCapacity',
      /group capacity-.*cannot launch/,
      /other zones/,
    ],
  ])(
    'a permanent error (%s) stops the create with its cause, and `delete` rolls all of it back',
    async (name, service, action, error, code, message, hint) => {
      await inject({ service, action, error, containing: `${name}-` });
      const create = await ended(cloud, await put(name, ROLL_BACK));
      expect(create).toMatchObject({
        status: 'failed',
        error: { code, message: expect.stringMatching(message), hint: expect.stringMatching(hint) },
      });
      expect(await executionsOf(create)).toMatchObject([{ status: 'FAILED', error: code }, { status: 'SUCCEEDED' }]);
      const refusals = cloud.calls().filter((call) => call.fault && call.action === action);
      expect(new Set(refusals.map(({ params }) => JSON.stringify(params))).size).toBe(refusals.length);
      expect((await http(cloud, 'GET', `/clusters/${name}`)).status).toBe(404);
      expect(await belongingTo(create.clusterId)).toEqual({});
    },
    LONG,
  );

  test.concurrent(
    'cancel and a stop from the console each close the record and free the lease, and a late step writes nothing',
    async () => {
      await stall('halted');
      const cancelled = await put('halted');
      await waitingFor(cancelled, 'Instance groups', 'InternalError');
      expect((await cloud.cli('cancel', 'halted')).status).toBe(0);
      await expectClosed(cancelled, 'cancelled', 'Cancelled');
      expect((await executionsOf(cancelled))[0].status).toMatch(/ABORTED|FAILED/);

      const stopped = await put('halted');
      await waitingFor(stopped, 'Instance groups', 'InternalError');
      await sfn.stopExecution({ executionArn: stopped.executions[0].arn });
      await ended(cloud, stopped);
      await expectClosed(stopped, 'cancelled', 'Stopped');

      await until(async () => Object.keys((await recordNow('halted')).busyStages.M).length === 0);
      const everything = async () => [
        await recordNow('halted'),
        await operationNow(cloud, cancelled),
        await belongingTo(stopped.clusterId),
      ];
      const before = await everything();
      for (const step of ['Instance groups', 'Finish', 'Record failure']) {
        const event = {
          step,
          execution: cancelled.executions[0].arn,
          input: { cluster: 'halted', operationId: cancelled.id },
        };
        const { Payload } = await new Lambda(aws.config).invoke({
          FunctionName: 'Slipway-apply',
          Payload: JSON.stringify(event),
        });
        expect(Payload.transformToString()).toContain(step === 'Record failure' ? 'Cancelled' : 'LeaseLost');
      }
      expect(await everything()).toEqual(before);
      await purge(cloud, 'halted');
    },
    LONG,
  );

  test.concurrent.each([
    ['without a key', 'raced', {}, 1],
    ['with one Idempotency-Key', 'keyed', { 'idempotency-key': 'once' }, 20],
  ])(
    'twenty POSTs of one name %s give one cluster, and a delete during its create leaves nothing',
    async (_how, name, headers, accepted) => {
      const replies = await Promise.all(
        Array.from({ length: 20 }, () => http(cloud, 'POST', '/clusters', small(name), headers)),
      );
      const statuses = replies.map(({ status }) => status).sort();
      expect(statuses).toEqual([...Array(accepted).fill(202), ...Array(20 - accepted).fill(409)]);
      const operations = replies.filter(({ status }) => status === 202).map(({ body }) => body);
      expect(new Set(operations.map(({ id }) => id)).size).toBe(1);
      const [create] = operations;
      const { executions } = await sfn.listExecutions({ stateMachineArn: cloud.stack.stateMachines.apply });
      expect(executions.filter((each) => each.name.startsWith(name))).toHaveLength(1);

      await until(async () => (await recordNow(name)).state.M.vpc);
      await purge(cloud, name);
      expect((await operationNow(cloud, create)).status).toBe('cancelled');
      await executionsOf(create);
      expect(await belongingTo(create.clusterId)).toEqual({});
    },
    LONG,
  );
});
