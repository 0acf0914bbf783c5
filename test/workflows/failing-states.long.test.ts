// One call of each stage of each workflow is refused, and the history must blame that stage's state and no other.

import { placesIn } from '../../lib/engine/workflow';
import { SWEEP_STEPS } from '../../lib/operations/sweep/steps';
import { applyWorkflow } from '../../statemachines/apply';
import { deleteWorkflow } from '../../statemachines/delete';
import { restoreWorkflow } from '../../statemachines/restore';
import { retireWorkflow } from '../../statemachines/retire';
import { stopWorkflow } from '../../statemachines/stop';
import { hostedZone } from '../resources/network/fixtures';
import { type Fleet, startFleet } from '../support/fleet';
import { historyOf } from '../support/history';
import { hang, repaired } from '../support/sickness';
import {
  accountOf,
  apply,
  ended,
  expectAccount,
  http,
  purge,
  specOf,
  start,
  succeed,
  until,
} from '../support/workflows';

const LONG = 1_200_000;
const GROUPS = 'autoscaling:DescribeAutoScalingGroups';
const COMMAND = 'ssm:SendCommand';

/** The call to refuse in each state. */
const CALLS = {
  Preflight: 'ec2:DescribeAvailabilityZones',
  'Auto repair': 'autoscaling:TerminateInstanceInAutoScalingGroup',
  'Check backup': 's3:CopyObject',
  Identity: 'iam:GetRole',
  'Backup store': 's3:PutObject',
  Network: 'ec2:DescribeSubnets',
  'Request gateways and load balancer': 'ec2:DescribeNatGateways',
  'Routes and firewall': 'ec2:DescribeSecurityGroups',
  Egress: 'ec2:DescribeRouteTables',
  'Load balancer': 'elasticloadbalancing:DescribeListeners',
  DNS: 'route53:ListResourceRecordSets',
  'Instance groups': 'ec2:DescribeLaunchTemplates',
  'Machines launched': GROUPS,
  'etcd and API up': GROUPS,
  'Restart control plane': GROUPS,
  'Members joined': GROUPS,
  'Network plugin and cloud controller': COMMAND,
  'Nodes ready': COMMAND,
  'API through the load balancer': 'elasticloadbalancing:DescribeTargetHealth',
  'Add-ons': COMMAND,
  'Roll control plane': 'autoscaling:TerminateInstanceInAutoScalingGroup',
  'Stage downloads': 's3:ListObjectsV2',
  'Sign with new keys': COMMAND,
  'Drop old keys': COMMAND,
  'Roll workers': 'autoscaling:EnterStandby',
  Prune: 'ec2:DescribeNatGateways',
  'First etcd snapshot': 's3:GetObject',
  Validate: COMMAND,

  Drill: COMMAND,
  Defragment: COMMAND,
  'Safety snapshot': GROUPS,
  'New generation': 's3:ListObjectsV2',
  'Stop members': 'autoscaling:SuspendProcesses',

  'Last backup': GROUPS,
  'Delete DNS': 'route53:ChangeResourceRecordSets',
  'Delete load balancer': 'elasticloadbalancing:DescribeLoadBalancers',
  'Delete egress': 'ec2:DescribeNatGateways',
  'Delete machines': GROUPS,
  'Delete what Kubernetes made': 'ec2:DescribeVolumes',
  'Delete identity': 'iam:ListInstanceProfiles',
  'Release backups': 's3:ListObjectsV2',
  'Delete network': 'ec2:DescribeSubnets',
  'Nothing left': 'ec2:DescribeVpcs',

  'Check stop': COMMAND,
  'End workers': 'autoscaling:UpdateAutoScalingGroup',
  'End members': 'autoscaling:UpdateAutoScalingGroup',
  'Remove gateways': 'ec2:DeleteNatGateway',

  Drain: 'ec2:DescribeInstances',
  'Release instance': GROUPS,
  'Remove node': COMMAND,

  'Plan pages': 'dynamodb:Query',
  'Check page': 'dynamodb:Query',
  'Check account': 'dynamodb:Query',
};

/** The request that leads through each state of a rotation. */
const ROTATION = { 'Sign with new keys': { keys: ['secrets'] }, 'Drop old keys': { complete: true } };

const statesOf = (flow): string[] => placesIn(flow).map(({ stage }) => stage.name);

const specWith = (type = 't3.medium') => ({
  dns: { provider: 'route53', zone: 'example.com' },
  controlPlane: { instanceType: type },
  workers: [{ name: 'default', min: 1, max: 1, instanceTypes: [type] }],
});

/** Runs a test on a cloud of its own, which has one ready cluster, and must be empty once that is purged. */
const withCluster = (run: (fleet: Fleet) => Promise<void>) => async () => {
  const fleet = await startFleet({ timeScale: 10 });
  try {
    await hostedZone(fleet.aws, 'example.com');
    const empty = await accountOf(fleet);
    await apply(fleet, 'a', specWith());
    await run(fleet);
    await purge(fleet, 'a');
    await expectAccount(fleet, empty);
  } finally {
    await fleet.stop();
  }
};

/** `execute` starts an execution, and gives its ARN. */
async function expectBlamed(fleet: Fleet, states: string[], execute: (state: string) => Promise<string>) {
  const blamed = {};
  for (const state of states) {
    const [service, action] = CALLS[state].split(':');
    await fleet.faults([{ service, action, state, error: 'AccessDenied', times: 1 }]);
    const { error, failures } = await historyOf(fleet.sfn, await execute(state));
    const naming = ({ cause }) => (cause.includes(action) ? action : cause);
    blamed[state] = { error, failures: failures.map((each) => [each.state, each.error, naming(each)]) };
  }
  await fleet.faults([]);
  const expected = states.map((state) => [
    state,
    {
      // A page that cannot be checked is reported, and does not end the sweep.
      error: state === SWEEP_STEPS.page ? undefined : 'AccessDenied',
      failures: [[state, 'AccessDenied', CALLS[state].split(':')[1]]],
    },
  ]);
  expect(blamed).toEqual(Object.fromEntries(expected));
}

async function operate(fleet: Fleet, method: string, path: string, body?: object): Promise<string> {
  return (await ended(fleet, await start(fleet, method, path, body))).executions[0].arn;
}

/** The execution that `action` leads to. */
async function startedBy(fleet: Fleet, workflow: string, action: () => Promise<unknown>): Promise<string> {
  const stateMachineArn = fleet.stack.stateMachines[workflow];
  const list = async () =>
    (await fleet.sfn.listExecutions({ stateMachineArn })).executions.map((it) => it.executionArn);
  const before = await list();
  await action();
  return until(async () => (await list()).find((arn) => !before.includes(arn)));
}

const backupOf = async (fleet: Fleet) => (await http(fleet, 'GET', '/clusters/a/backups')).body.items[0].id;

test.concurrent(
  'Apply fails in the state whose call was refused',
  withCluster(async (fleet) => {
    const copy = `/clusters?fromBackup=${await backupOf(fleet)}`;
    const states = statesOf(applyWorkflow).filter((state) => state !== 'Auto repair' && !ROTATION[state]);
    await expectBlamed(fleet, states, (state) =>
      state === 'Check backup'
        ? operate(fleet, 'POST', copy, specOf('copy', specWith()))
        : operate(fleet, 'PUT', '/clusters/a', specOf('a', specWith('t3.large'))),
    );
    await purge(fleet, 'copy');
  }),
  LONG,
);

test.concurrent(
  'a rotation fails in the state whose call was refused',
  withCluster(async (fleet) => {
    for (const [state, request] of Object.entries(ROTATION)) {
      await expectBlamed(fleet, [state], () => operate(fleet, 'POST', '/clusters/a/rotate', request));
      await succeed(fleet, 'POST', '/clusters/a/rotate', request);
    }
  }),
  LONG,
);

test.concurrent(
  'an auto repair fails in the state whose call was refused',
  withCluster(async (fleet) => {
    await apply(fleet, 'a', { ...specWith(), autoRepair: { unreadyFor: '1s' } });
    await hang(fleet, 'a', await fleet.ids('a', 'default'));
    await expectBlamed(fleet, ['Auto repair'], async () => (await repaired(fleet, 'a')).executions[0].arn);
  }),
  LONG,
);

test.concurrent(
  'Restore fails in the state whose call was refused',
  withCluster(async (fleet) => {
    const backup = await backupOf(fleet);
    // A restore's members are all new, so it restarts none.
    const states = statesOf(restoreWorkflow).filter((state) => state !== 'Restart control plane');
    await expectBlamed(fleet, states, (state) =>
      state === 'Defragment'
        ? operate(fleet, 'POST', '/clusters/a/defrag')
        : operate(fleet, 'POST', `/clusters/a/${state === 'Drill' ? 'drill' : 'restore'}`, { backup }),
    );
  }),
  LONG,
);

test.concurrent(
  'Delete fails in the state whose call was refused',
  withCluster((fleet) => expectBlamed(fleet, statesOf(deleteWorkflow), () => operate(fleet, 'DELETE', '/clusters/a'))),
  LONG,
);

test.concurrent(
  'Stop fails in the state whose call was refused',
  withCluster((fleet) => expectBlamed(fleet, statesOf(stopWorkflow), () => operate(fleet, 'POST', '/clusters/a/stop'))),
  LONG,
);

test.concurrent(
  'Sweep and Retire fail in the state whose call was refused',
  withCluster(async (fleet) => {
    await expectBlamed(fleet, Object.values(SWEEP_STEPS), () =>
      startedBy(fleet, 'sweep', () => start(fleet, 'POST', '/sweep')),
    );
    const lost = [];
    const loseWorker = async () => {
      const InstanceId = await until(async () => {
        const machines = await fleet.machines('a', 'default');
        return machines.find(({ instanceId, state }) => state === 'InService' && !lost.includes(instanceId))
          ?.instanceId;
      });
      lost.push(InstanceId);
      await fleet.aws.autoScaling.terminateInstanceInAutoScalingGroup({
        InstanceId,
        ShouldDecrementDesiredCapacity: false,
      });
    };
    await expectBlamed(fleet, statesOf(retireWorkflow), () => startedBy(fleet, 'retire', loseWorker));
  }),
  LONG,
);
