// Failures that take longer, or need the cloud to themselves, through the deployed workflows on modelled machines.
import { judgeMade } from '../faults/tally';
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
  sfn,
  stall,
  waitingFor,
} from '../support/failures';
import { makeAllAsKubernetes, siteOf } from '../support/kubernetes-made';
import {
  accountOf,
  clusterNow,
  ended,
  expectAccount,
  groupOf,
  http,
  operationNow,
  purge,
  start,
  until,
} from '../support/workflows';

const WITH_NAT = { network: { egress: 'single-nat' } };
const ROLL_BACK = { lifecycle: { onFailure: 'delete' } };

const tagged = (clusterId: string, key: string) => [
  { Name: 'tag:slipway:cluster-id', Values: [clusterId] },
  { Name: 'tag:slipway:resource', Values: [key] },
];

/** Waits until the fault has struck this call three times more. */
async function struckAgain(action: string) {
  const strikes = () => cloud.calls().filter((call) => call.fault && call.action === action).length;
  const before = strikes();
  await until(async () => strikes() >= before + 3);
}

afterEach(() => expectAccount(cloud, emptyAccount));

test(
  'with every third call throttled, a create ends as a calm one does, and a delete leaves nothing',
  async () => {
    const calm = await ended(cloud, await put('paced', WITH_NAT));
    const calmAccount = await accountOf(cloud);
    await purge(cloud, 'paced');

    const mend = await inject(
      { service: 'ec2', caller: 'Slipway-*', error: 'RequestLimitExceeded', every: 3 },
      { service: '*', caller: 'Slipway-*', error: 'Throttling', every: 3 },
    );
    const throttled = await ended(cloud, await put('paced', WITH_NAT));
    expect([calm.status, throttled.status]).toEqual(['succeeded', 'succeeded']);
    expect(judgeMade(await accountOf(cloud), calmAccount, { made: throttled.clusterId, calm: calm.clusterId })).toEqual(
      [],
    );
    await purge(cloud, 'paced');
    await mend();
  },
  LONG,
);

test(
  'a machine that never becomes a node is named when the stage times out, and a once-ready cluster is never rolled back',
  async () => {
    const workers = (count: number) => [{ name: 'short', min: count, max: count }];
    expect((await ended(cloud, await put('short', { ...ROLL_BACK, workers: workers(2) }))).status).toBe('succeeded');
    const instances = async () =>
      (await groupOf(cloud, 'short', 'short')).Instances.map(({ InstanceId }) => InstanceId);
    const joined = await instances();

    const mend = await inject({ kind: 'never-joins', group: 'short' });
    const update = await ended(
      cloud,
      await put('short', { ...ROLL_BACK, workers: workers(3), timeouts: { bootstrap: '1m' } }),
    );
    const [missing, ...others] = (await instances()).filter((id) => !joined.includes(id));
    await expectClosed(update, 'failed', 'TimedOut');
    expect(update.error.message).toContain('"Nodes ready" did not finish within 1m');
    expect(update.error.message).toContain(`instance ${missing} of short has no node`);
    expect(update.error.hint).toContain('slipway diagnose short');
    expect(others).toEqual([]);
    expect(await instances()).toEqual(expect.arrayContaining(joined));
    expect(await executionsOf(update)).toMatchObject([{ status: 'FAILED', error: 'TimedOut' }]);
    expect((await http(cloud, 'GET', '/clusters/short/validation')).body.valid).toBe(false);
    await mend();
    await purge(cloud, 'short');
  },
  LONG,
);

test(
  'an unknown status counts neither as healthy nor as deleted',
  async () => {
    const hide = async (service: string, action: string, status: string) => ({
      action,
      show: await inject({
        service,
        action,
        caller: 'Slipway-*',
        when: 'altered',
        replace: [`>${status}<`, '>unheard-of<'],
      }),
    });
    async function expectWait(operation, stage: string, { action, show }) {
      await waitingFor(operation, stage, /\w/);
      await struckAgain(action);
      await waitingFor(operation, stage, /\w/);
      await show();
    }
    const creating = {
      Egress: await hide('ec2', 'DescribeNatGateways', 'available'),
      'Load balancer': await hide('elasticloadbalancing', 'DescribeLoadBalancers', 'active'),
      'Instance groups': await hide('ec2', 'DescribeVolumes', 'available'),
      'Machines launched': await hide('autoscaling', 'DescribeAutoScalingGroups', 'InService'),
      'API through the load balancer': await hide('elasticloadbalancing', 'DescribeTargetHealth', 'healthy'),
    };
    const create = await put('vague', WITH_NAT);
    for (const [stage, fault] of Object.entries(creating)) await expectWait(create, stage, fault);
    expect((await ended(cloud, create)).status).toBe('succeeded');

    const deleting = {
      'Delete machines': await hide('ec2', 'DescribeInstances', 'terminated'),
      'Delete egress': await hide('ec2', 'DescribeNatGateways', 'deleted'),
    };
    const deletion = await start(cloud, 'DELETE', '/clusters/vague?purge=true');
    for (const [stage, fault] of Object.entries(deleting)) await expectWait(deletion, stage, fault);
    expect((await ended(cloud, deletion)).status).toBe('succeeded');
  },
  LONG,
);

test(
  'answers that are empty for a moment replace nothing in an apply, and hide nothing from a delete',
  async () => {
    const create = await ended(cloud, await put('hollow', WITH_NAT));
    const { objects: _, ...made } = await belongingTo(create.clusterId);
    const listings = new Map(
      cloud
        .calls()
        .filter(({ caller, action }) => /^Slipway-(apply|delete)$/.test(caller) && /^(Describe|List)/.test(action))
        .map(({ service, action }) => [service + action, { service, action }]),
    );
    const empties = (caller: string) =>
      [...listings.values()].map((call) => ({ ...call, caller, when: 'empty' as const, times: 2 }));

    // Preflight may refuse what it cannot see, but then it changes nothing.
    let mend = await inject(...empties('Slipway-apply'));
    await until(async () => {
      const { status, error } = await ended(cloud, await put('hollow', WITH_NAT));
      return status === 'succeeded' || error.code !== 'PreflightFailed';
    });
    await mend();
    const { phase, validation } = await clusterNow(cloud, 'hollow');
    expect({ phase, failures: validation.failures }).toEqual({ phase: 'ready', failures: [] });
    expect(await belongingTo(create.clusterId)).toMatchObject(made);

    await makeAllAsKubernetes(cloud.clients, await siteOf(aws, create.clusterId));
    mend = await inject(...empties('Slipway-delete'));
    await purge(cloud, 'hollow');
    await mend();
  },
  LONG,
);

test(
  'an empty listing of the members does not cost the last backup',
  async () => {
    await ended(cloud, await put('parting', { backup: { keepAfterDelete: '0s' } }));
    const listing = { service: 'autoscaling', action: 'DescribeAutoScalingGroups', caller: 'Slipway-delete' };
    // The errors use up the first polls, so that the empty answer comes late.
    const mend = await inject({ ...listing, times: 16 }, { ...listing, when: 'empty', times: 1 });
    const { status, notes } = await ended(cloud, await start(cloud, 'DELETE', '/clusters/parting'));
    await mend();
    expect(status).toBe('succeeded');
    expect(notes).toContainEqual(expect.stringMatching(/^The last backup is /));
  },
  LONG,
);

test(
  'an image that is withdrawn after preflight stops the create with its cause',
  async () => {
    const message = "The image id '[ami-12345678]' does not exist";
    const mend = await inject({ service: 'ec2', action: 'RunInstances', error: 'InvalidAMIID.NotFound', message });
    const { error } = await ended(cloud, await put('imageless', ROLL_BACK));
    expect(error).toMatchObject({
      code: 'BadImage',
      message: expect.stringContaining(message),
      hint: expect.stringContaining('--update-image'),
    });
    await mend();
  },
  LONG,
);

test(
  'a NAT gateway that fails stops the create with its cause, and apply makes a new one',
  async () => {
    const release = await inject({ service: 'ec2', action: 'CreateNatGateway' });
    const create = await put('stranded', WITH_NAT);
    await waitingFor(create, 'Request gateways and load balancer', 'InternalError');
    // Someone takes its address first.
    const { Addresses } = await aws.ec2.describeAddresses({
      Filters: tagged(create.clusterId, 'nat-address/us-east-1a'),
    });
    const { Subnets } = await aws.ec2.describeSubnets({
      Filters: tagged(create.clusterId, 'subnet/public-us-east-1a'),
    });
    const taken = { AllocationId: Addresses[0].AllocationId, SubnetId: Subnets[0].SubnetId };
    const { NatGatewayId } = (await aws.ec2.createNatGateway(taken)).NatGateway;
    await release();

    const { error } = await ended(cloud, create);
    await expectClosed(create, 'failed', 'NatGatewayFailed');
    expect(error.message).toMatch(/NAT gateway in us-east-1a \(nat-\w+\) failed: Resource.AlreadyAssociated/);
    await aws.ec2.deleteNatGateway({ NatGatewayId });
    await until(async () => (await accountOf(cloud)).natGateways.length === 0);
    expect((await ended(cloud, await put('stranded', WITH_NAT))).status).toBe('succeeded');
    await purge(cloud, 'stranded');
  },
  LONG,
);

test(
  "an execution's time-out closes the record and frees the lease, or begins the rollback",
  async () => {
    const stateMachineArn = cloud.stack.stateMachines.apply;
    const { definition } = await sfn.describeStateMachine({ stateMachineArn });
    const mend = await stall('late');
    await sfn.updateStateMachine({
      stateMachineArn,
      definition: JSON.stringify({ ...JSON.parse(definition), TimeoutSeconds: 4 }),
    });
    const [kept, rolledBack] = await Promise.all([put('late-kept'), put('late-gone', ROLL_BACK)]);
    const operations = await Promise.all([ended(cloud, kept), ended(cloud, rolledBack)]);
    await sfn.updateStateMachine({ stateMachineArn, definition });
    await mend();

    await expectClosed(kept, 'failed', 'TimedOut');
    expect(operations[1]).toMatchObject({ status: 'failed', error: { code: 'TimedOut' } });
    expect(await executionsOf(operations[1])).toMatchObject([{ status: 'TIMED_OUT' }, { status: 'SUCCEEDED' }]);
    await purge(cloud, 'late-kept');
  },
  LONG,
);

test(
  'after a lost event, the sweep or the next request closes the record and frees the lease',
  async () => {
    const mend = await stall('unheard');
    await cloud.dropEvents([{ source: ['aws.states'] }]);
    async function stoppedUnheard() {
      const operation = await put('unheard');
      await waitingFor(operation, 'Instance groups', 'InternalError');
      await sfn.stopExecution({ executionArn: operation.executions[0].arn });
      await executionsOf(operation);
      expect((await operationNow(cloud, operation)).status).toBe('running');
      return operation;
    }
    const first = await stoppedUnheard();
    await cloud.cli('sweep');
    await expectClosed(first, 'cancelled', 'Stopped');

    const second = await stoppedUnheard();
    await purge(cloud, 'unheard');
    expect(await operationNow(cloud, second)).toMatchObject({ status: 'cancelled', error: { code: 'Stopped' } });
    await Promise.all([mend(), cloud.dropEvents()]);
  },
  LONG,
);

test(
  "a new account's first refusals are waited out, and a setting that AWS keeps reporting otherwise only degrades",
  async () => {
    const once = { caller: 'Slipway-apply', times: 1 };
    const elb = { service: 'elasticloadbalancing', caller: 'Slipway-*' };
    const message = 'Unable to assume the service linked role AWSServiceRoleForElasticLoadBalancing.';
    const forget = await inject(
      { ...elb, ...once, action: 'CreateLoadBalancer', error: 'AccessDenied', status: 403, message },
      { ...once, service: 'ec2', action: 'CreateRoute', error: 'InvalidParameterValue', status: 400 },
    );
    const mend = await inject({
      ...elb,
      action: 'DescribeTargetGroups',
      when: 'altered',
      replace: ['/readyz', '/other'],
    });

    const create = await ended(cloud, await put('askew'));
    expect(create.error).toBeUndefined();
    expect(create.notes).toContainEqual(expect.stringMatching(/degraded: .*differs/));
    expect((await clusterNow(cloud, 'askew')).phase).toBe('degraded');
    await mend();
    await purge(cloud, 'askew');
    await forget();
  },
  LONG,
);
