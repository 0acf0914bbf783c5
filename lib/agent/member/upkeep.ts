import { messageOf } from '../../failure';
import type { Verbs } from '../../protocol/commands';
import type { Revisions } from '../../protocol/component-settings';
import { instanceArn, keys } from '../../protocol/layout';
import type { MemberStatus, Usage } from '../../protocol/reports';
import { redact } from '../../redact';
import { readRecord } from '../../store/bucket/records';
import { followAuditSetting, shippingProblem } from '../audit';
import { backupProblems } from '../backup/schedule';
import type { AgentContext } from '../base/context';
import { sendLogs } from '../base/logs';
import { ownSettings } from '../base/member-settings';
import { paths } from '../base/paths';
import { memberName } from '../base/stored';
import { newestBackup } from '../base/stored-backups';
import { certificateExpiries, renewCertificates } from '../components/certificates';
import { componentStatuses } from '../components/health';
import { SETTINGS_LOCK } from '../components/reconfigure';
import { takeWayBack } from '../components/way-back';
import { clearStaleMarks } from '../drain/marks';
import { disarmIfRoom } from '../etcd/defrag';
import { etcdStatus } from '../etcd/status';
import { volumeGeneration } from '../etcd/volume';
import { isApiReady } from '../kubernetes/endpoint';
import { readJoinInfo } from '../kubernetes/join-info';
import { labelWorkers } from '../kubernetes/labels';
import { listNodes } from '../kubernetes/objects';
import { followStreamSetting } from '../stream/tools';
import { applyFence } from './fence';
import { ensureJoinToken } from './join-token';
import { nodeStatus, unreadyWorkloads } from './status';
import { isUsageDue, readUsage } from './usage';

/** A member's chores, then its status. One that fails stops no other, and is named in the status. */
export function upkeep(agent: AgentContext, { withUsage }: Verbs['status']['args'] = {}): Promise<MemberStatus> {
  // One at a time, so that an older status never replaces a newer one.
  return agent.alone('upkeep', async () => {
    const status = await readStatus(agent);
    status.usage = await usageOf(agent, status, withUsage);
    await agent.bucket.writeJson(keys.status(agent.config.cluster.id, status.member), status);
    const isAiling = status.components?.some(({ healthy }) => !healthy);
    if (isAiling || !status.apiReady || !status.etcd?.quorum || status.problems.length > 0) {
      const { host, bucket, config } = agent;
      const arn = instanceArn(config.cluster, status.instanceId);
      await sendLogs(host, { bucket, clusterId: config.cluster.id, instanceArn: arn });
    }
    return status;
  });
}

/** A reading that fails leaves the last one, whose time then shows its age. A boot does not wait for one. */
async function usageOf(
  agent: AgentContext,
  { member, apiReady }: MemberStatus,
  now = false,
): Promise<Usage | undefined> {
  const last = (await readRecord<MemberStatus>(agent.bucket, keys.status(agent.config.cluster.id, member)))?.usage;
  if (!apiReady || !(now || (isUsageDue(last) && agent.files.exists(paths.booted)))) return last;
  return readUsage(agent, last).catch((error: unknown) => {
    agent.log(`Could not read which deprecated APIs are in use: ${messageOf(error)}`);
    return last;
  });
}

type Attempt = <T>(what: string, work: () => Promise<T>) => Promise<T | undefined>;

/** Waits for a change of settings that is under way, takes back one whose agent died, and gives what is in force. */
async function settleFiles(agent: AgentContext, attempt: Attempt): Promise<Revisions | undefined> {
  if (!agent.files.exists(paths.settingsServed)) return undefined;
  return agent.alone(SETTINGS_LOCK, async () => {
    await attempt('take back an unfinished change of settings', () => takeWayBack(agent));
    await attempt('renew the certificates', () => renewCertificates(agent));
    return (await ownSettings(agent)).revisions;
  });
}

async function readStatus(agent: AgentContext): Promise<MemberStatus> {
  const takenAt = new Date().toISOString();
  const problems: string[] = [];
  const attempt: Attempt = (what, work) =>
    work().catch((error: unknown) => {
      problems.push(redact(`Could not ${what}: ${messageOf(error)}`));
      return undefined;
    });

  const revisions = await settleFiles(agent, attempt);
  const generation = (await volumeGeneration(agent)) ?? 0;
  const settings = await attempt("read the control plane's settings", () => applyFence(agent));
  const backup = settings?.backup;
  if (revisions) await attempt('ship the audit log', () => followAuditSetting(agent));
  const stream =
    settings && (await attempt("stream etcd's changes", () => followStreamSetting(agent, settings, generation)));

  // First and alone: on a machine that is short of processor, the programs below would make these time out.
  const apiReady = await isApiReady(agent, agent.identity.address);
  await attempt('clear the alarm of an etcd that has room again', () => disarmIfRoom(agent));
  const etcd = await attempt('list the members of etcd', () => etcdStatus(agent));
  const components = await attempt('check the components', () =>
    componentStatuses(agent, { 'kube-apiserver': apiReady, etcd: etcd?.quorum }),
  );
  const [nodes, workloads, certificates, newest, joinInfo] = await Promise.all([
    attempt('list the nodes', () => listNodes(agent)),
    attempt("list the system's workloads", () => unreadyWorkloads(agent)),
    attempt('read the certificates', () => certificateExpiries(agent)),
    backup && attempt('list the backups', () => newestBackup(agent, backup.everySeconds)),
    attempt('keep the join token fresh', async () => {
      // A member that a restore has left behind must not send workers to itself.
      if (settings?.generation === generation) await ensureJoinToken(agent, settings);
      return readJoinInfo(agent);
    }),
    backup && attempt('check the last scheduled backup', async () => problems.push(...(await backupProblems(agent)))),
  ]);
  if (nodes) await attempt('label the workers', () => labelWorkers(agent, nodes));
  if (nodes) await attempt("take a stopped roll's marks off the nodes", () => clearStaleMarks(agent, nodes));

  return {
    formatVersion: 1,
    member: memberName(agent),
    instanceId: agent.identity.instanceId,
    generation,
    takenAt,
    apiReady,
    components,
    settings: revisions,
    nodes: nodes?.map(nodeStatus),
    etcd,
    unreadyWorkloads: workloads,
    certificates: certificates ?? [],
    joinTokenExpiresAt: joinInfo?.expiresAt,
    auditProblem: await shippingProblem(agent),
    stream,
    newestBackup: newest,
    problems,
  };
}
