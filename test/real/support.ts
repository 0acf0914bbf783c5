// Using a cluster of process machines as a person would: through the CLI, kubectl and an ordinary AWS client.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { parse } from 'yaml';
import { runProgram } from '../../lib/agent/base/program';
import { ensureKubernetes } from '../../local-cloud/tools';
import { type Cloud, runCli } from '../support/cloud';
import { groupOf, specOf, until } from '../support/workflows';

export const MINUTES = 60_000;

export function fileIn(cloud: Cloud, name: string, content: string | object) {
  const path = join(cloud.home, name);
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o600 });
  return path;
}

export const specFile = (cloud: Cloud, name: string, spec: object) => fileIn(cloud, `${name}.json`, specOf(name, spec));

/** Gives the command's JSON, and throws unless it ends with this exit status. */
export async function exits(status: number, cloud: Cloud, ...args: string[]) {
  const run = await cloud.cli(...args, '--json');
  if (run.status === status) return run.json();
  const said = run.stderr.slice(-3000) || run.stdout.slice(-3000);
  throw new Error(`slipway ${args.join(' ')} ended with ${run.status}, not ${status}:\n${said}`);
}

export const slipway = (cloud: Cloud, ...args: string[]) => exits(0, cloud, ...args);
export const valid = (cloud: Cloud, name: string) => slipway(cloud, 'validate', name, '--wait', '8m');

export function kubeconfigOf(cloud: Cloud, name: string, caller?: string, ...flags: string[]) {
  return runCli(['kubeconfig', name, ...flags], { ...cloud.env, ...(caller && { SLIPWAY_LOCAL_CALLER: caller }) });
}

/** Runs kubectl with this kubeconfig. A line is split at its spaces; further arguments are not. */
export function kubectlWith(cloud: Cloud, kubeconfig: string) {
  const folder = mkdtempSync(join(cloud.home, 'kubectl-'));
  writeFileSync(join(folder, 'config'), kubeconfig, { mode: 0o600 });
  return async (line: string, ...more: string[]) => {
    const flags = [`--kubeconfig=${folder}/config`, `--cache-dir=${folder}`, '--request-timeout=60s'];
    const program = join(await ensureKubernetes(), 'kubectl');
    return (await runProgram(program, [...flags, ...line.split(' '), ...more])).trim();
  };
}

export async function kubectlOf(cloud: Cloud, name: string, caller?: string, ...flags: string[]) {
  const { status, stdout, stderr } = await kubeconfigOf(cloud, name, caller, ...flags);
  if (status !== 0) throw new Error(stderr);
  return kubectlWith(cloud, stdout);
}

export type Kubectl = ReturnType<typeof kubectlWith>;

export async function itemsOf(kubectl: Kubectl, what: string) {
  return JSON.parse(await kubectl(`get ${what} --output=json`)).items;
}

export const namesOf = async (kubectl: Kubectl, what: string) =>
  (await itemsOf(kubectl, what)).map(({ metadata }) => metadata.name).sort();

export const isReady = (node) =>
  node.status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');

/** Plain HTTPS to the API through the load balancer, a new connection each time, with no retry of its own. */
export async function apiOf(cloud: Cloud, name: string) {
  const { clusters, users } = parse((await kubeconfigOf(cloud, name, undefined, '--static')).stdout);
  const [{ cluster }, { user }] = [clusters[0], users[0]];
  const pem = (data: string) => Buffer.from(data, 'base64');
  const tls = {
    ca: pem(cluster['certificate-authority-data']),
    cert: pem(user['client-certificate-data']),
    key: pem(user['client-key-data']),
    servername: cluster['tls-server-name'],
  };
  return (method: string, path: string, body?: object, seconds = 60) =>
    new Promise<{ status?: number; body: string }>((resolve, reject) => {
      const headers = { 'content-type': 'application/json' };
      const options = { ...tls, method, headers, agent: false, signal: AbortSignal.timeout(seconds * 1000) };
      request(cluster.server + path, options, (reply) =>
        text(reply).then((whole) => resolve({ status: reply.statusCode, body: whole }), reject),
      )
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });
}

export async function instancesOf(cloud: Cloud, name: string, ...groups: string[]): Promise<string[]> {
  const found = await Promise.all(groups.map((group) => groupOf(cloud, name, group)));
  return found
    .flatMap(({ Instances }) => Instances.filter(({ LifecycleState }) => LifecycleState === 'InService'))
    .map(({ InstanceId }) => InstanceId)
    .sort();
}

/** Ends the groups' machines as a power cut would, and gives their ids. */
export async function lose(cloud: Cloud, name: string, ...groups: string[]) {
  const InstanceIds = await instancesOf(cloud, name, ...groups);
  await cloud.clients.ec2.terminateInstances({ InstanceIds });
  return InstanceIds;
}

/** Ends members, and deletes their etcd volumes. Launches wait meanwhile, so that no replacement attaches one first. */
export async function destroy(cloud: Cloud, name: string, members: string[]) {
  const { autoScaling, ec2 } = cloud.clients;
  const groups = await Promise.all(members.map((member) => groupOf(cloud, name, member)));
  const launches = groups.map(({ AutoScalingGroupName }) => ({ AutoScalingGroupName, ScalingProcesses: ['Launch'] }));
  await Promise.all(launches.map((each) => autoScaling.suspendProcesses(each)));
  await lose(cloud, name, ...members);
  const Filters = [{ Name: 'tag:slipway:resource', Values: members.map((member) => `etcd-volume/${member}`) }];
  const { Volumes } = await ec2.describeVolumes({ Filters });
  expect(Volumes).toHaveLength(members.length);
  for (const { VolumeId } of Volumes) await until(() => ec2.deleteVolume({ VolumeId }));
  await Promise.all(launches.map((each) => autoScaling.resumeProcesses(each)));
}

/** With no command given: the lost machines' nodes go, and `count` nodes are Ready. */
export async function healed(kubectl: Kubectl, lost: string[], count: number) {
  await until(async () => {
    const nodes = await itemsOf(kubectl, 'nodes');
    expect(nodes.map(({ metadata }) => metadata.name).filter((node) => lost.includes(node))).toEqual([]);
    expect(nodes.map(isReady)).toEqual(Array(count).fill(true));
    return true;
  }, 480);
}

/** What the `kubernetes` Service leads to, and the addresses of the members that run now. */
export async function apiAddresses(cloud: Cloud, name: string, kubectl: Kubectl, members: string[]) {
  const listed = await kubectl('get endpointslice/kubernetes --output=jsonpath={.endpoints[*].addresses[*]}');
  const InstanceIds = await instancesOf(cloud, name, ...members);
  const { Reservations } = await cloud.clients.ec2.describeInstances({ InstanceIds });
  const running = Reservations.flatMap(({ Instances }) => Instances.map(({ PrivateIpAddress }) => PrivateIpAddress));
  return { listed: listed.split(' ').sort(), running: running.sort() };
}
