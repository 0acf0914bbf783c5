// One local cloud, as the suite uses it: requests that survive faults, waiting for quiet, and holding a workflow.
import { randomUUID } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { HELD_PATH } from '../../local-cloud/endpoint-server';
import { startFleet } from '../support/fleet';
import { accountOf, http } from '../support/workflows';

const POLL_MS = 300;
/** An operation that has no running execution for this long is left to the sweep, as it would be on AWS. */
const ORPHANED_MS = 10_000;
const HUNG_MS = 300_000;
const RESTLESS_MS = 45_000;
/** The workflows that run operations. Each has a function of its name. */
const isOperations = (workflow: string) => !['sweep', 'retire', 'rollout'].includes(workflow);

const isHalted = ({ SuspendedProcesses = [] }) =>
  SuspendedProcesses.some(({ ProcessName }) => ProcessName === 'Launch');

function isAtRest(group): boolean {
  const states = (group.Instances ?? [])
    .map(({ LifecycleState }) => LifecycleState)
    .filter((each) => each !== 'Standby');
  return states.every((each) => each === 'InService') && (isHalted(group) || states.length === group.DesiredCapacity);
}

/** Gives the first truthy value, or nothing after the time. */
export async function poll<T>(look: () => Promise<T>, milliseconds: number): Promise<T | undefined> {
  for (const deadline = Date.now() + milliseconds; ; await delay(POLL_MS)) {
    const value = await look();
    if (value || Date.now() > deadline) return value || undefined;
  }
}

export async function startSite() {
  const cloud = await startFleet({ timeScale: 10 });
  const { stack, sfn, aws } = cloud;
  const retained: string[] = [];
  /** The names of the clusters whose delete has been accepted. */
  const doomed = new Set<string>();

  /** As the CLI does: again after a 5xx, with the same key. */
  async function ask(method: string, path: string, body?: object) {
    const headers = { 'idempotency-key': randomUUID() };
    let reply;
    await poll(async () => {
      reply = await http(cloud, method, path, body, headers);
      return reply.status < 500;
    }, 60_000);
    return reply;
  }

  async function sweep() {
    const { id } = (await ask('POST', '/sweep')).body;
    await poll(async () => ['succeeded', 'failed'].includes((await ask('GET', `/sweep/${id}`)).body.status), HUNG_MS);
  }

  const statusOf = async ({ arn }) => (await sfn.describeExecution({ executionArn: arn }).catch(() => ({}))).status;

  /** Gives the operation at its end, or still running if it hangs. Step Functions is the cheaper one to ask. */
  async function follow(operation) {
    let [now, seenRunning] = [operation, Date.now()];
    await poll(async () => {
      if ((await statusOf(now.executions.at(-1))) === 'RUNNING') {
        seenRunning = Date.now();
        return false;
      }
      now = (await ask('GET', `/clusters/${now.cluster}/operations/${now.id}`)).body;
      if (now.status !== 'running' || Date.now() - seenRunning < ORPHANED_MS) return now.status !== 'running';
      await sweep();
      seenRunning = Date.now();
    }, HUNG_MS);
    return now.status === 'running' ? (await ask('GET', `/clusters/${now.cluster}/operations/${now.id}`)).body : now;
  }

  async function isQuiet() {
    const { AutoScalingGroups: groups = [] } = await aws.autoScaling.describeAutoScalingGroups({});
    // Nobody drains the machines of a cluster whose delete or stop has begun, so one that leaves waits out its hook.
    const isDoomed = ({ Tags }) => Tags.some(({ Key, Value }) => Key === 'slipway:cluster-name' && doomed.has(Value));
    const isHeld = ({ Instances = [] }) =>
      Instances.some(({ LifecycleState }) => LifecycleState === 'Terminating:Wait');
    if (!groups.every((group) => isAtRest(group) || ((isDoomed(group) || group.MaxSize === 0) && isHeld(group))))
      return false;
    for (const [workflow, stateMachineArn] of Object.entries(stack.stateMachines)) {
      // While a cancelled restore keeps the members from launching, nobody can remove a node.
      if (workflow === 'retire' && groups.some(isHalted)) continue;
      const { executions } = await sfn.listExecutions({ stateMachineArn, statusFilter: 'RUNNING' });
      if (executions.length > 0) return false;
    }
    return true;
  }

  /** Waits until no machine comes or goes and no workflow runs. It looks twice, since an event may be on its way. */
  async function settle() {
    let looks = 0;
    const quiet = await poll(async () => {
      looks = (await isQuiet()) ? looks + 1 : 0;
      return looks === 2;
    }, RESTLESS_MS);
    if (!quiet) process.stderr.write(`The cloud under ${cloud.home} did not come to rest.\n`);
  }

  /** From now on, the calls of the stack's functions. */
  function record() {
    const start = statSync(cloud.callLog).size;
    return async () =>
      (await text(createReadStream(cloud.callLog, { start })))
        .split('\n')
        .slice(0, -1)
        .filter((line) => line.includes(`"caller":"${stack.name}-`))
        .map((line) => JSON.parse(line));
  }

  /**
   * Runs `action` under the faults. With `onWrite`, each write of an operation's workflow to the cluster's items
   * waits for it before it takes effect.
   */
  async function under<T>(faults: object[], action: () => Promise<T>, held?: { cluster: string; onWrite }) {
    const holds = (held ? Object.keys(stack.stateMachines).filter(isOperations) : []).map((workflow) => ({
      service: 'dynamodb',
      action: 'UpdateItem',
      caller: `${stack.name}-${workflow}`,
      containing: `#${held.cluster}"`,
      when: 'hold',
    }));
    await cloud.faults([...faults, ...holds]);
    let over = false;
    async function serveHolds() {
      while (held && !over) {
        const call = await (await fetch(cloud.awsEndpoint + HELD_PATH)).json();
        if (!call) continue;
        await held.onWrite(call);
        await (await fetch(cloud.awsEndpoint + HELD_PATH, { method: 'DELETE' })).text();
      }
    }
    const finish = () => {
      over = true;
      return cloud.faults([]);
    };
    const [result] = await Promise.all([action().finally(finish), serveHolds()]);
    return result;
  }

  return {
    ...cloud,
    /** The account with no cluster in it. */
    empty: await accountOf(cloud),
    doomed,
    ask,
    sweep,
    follow,
    settle,
    record,
    under,
    markRetain(volumeId: string) {
      retained.push(volumeId);
      return cloud.machineFaults('suite', [{ kind: 'retained-volumes', volumeIds: retained }]);
    },
  };
}

export type Site = Awaited<ReturnType<typeof startSite>>;

export async function onSite(use: (site: Site) => Promise<unknown>) {
  const site = await startSite();
  try {
    await use(site);
  } finally {
    await site.stop();
  }
}
