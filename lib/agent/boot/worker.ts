import type { JoinInfo } from '../../protocol/reports';
import type { AgentContext } from '../base/context';
import { NotReady } from '../base/errors';
import { paths } from '../base/paths';
import type { Progress } from '../base/progress';
import { apiStatus, pointAtHealthy } from '../kubernetes/endpoint';
import { keepJoinInfo, keptJoinInfo, readJoinInfo } from '../kubernetes/join-info';
import { startKubelet, writeBootstrapToken } from '../kubernetes/kubelet';
import { CertificateRequest, lacksCertificates } from '../nodes/worker';
import { takeCas } from '../nodes/worker-cas';

const JOIN_SECONDS = 600;

export async function bootWorker(agent: AgentContext, progress: Progress): Promise<void> {
  // After a reboot the node has its own certificate, and needs nothing from the bucket.
  const joined = agent.files.exists(paths.kubeletCertificate) ? await keptJoinInfo(agent) : undefined;
  let info = await progress.phase('find-control-plane', async () => {
    if (!joined) return progress.wait('the control plane', Infinity, () => prepareJoin(agent));
    await pointAtHealthy(agent, joined.endpoints);
    return joined;
  });

  await progress.phase('join', async () => {
    const request = new CertificateRequest(agent);
    await progress.wait("its node's certificates", JOIN_SECONDS, async () => {
      if (!info.signsNodes || !(await lacksCertificates(agent))) return true;
      info = await prepareJoin(agent);
      return request.poll(info);
    });
    await startKubelet(agent);
    await progress.wait('the kubelet to register its node', JOIN_SECONDS, async () => {
      if (await isRegistered(agent, info)) return true;
      // The token may have been replaced, and the member lost, since the kubelet started.
      const fresh = await prepareJoin(agent);
      if (fresh.token !== info.token && !agent.files.exists(paths.kubeletCertificate)) await startKubelet(agent);
      info = fresh;
      if (info.signsNodes && (await lacksCertificates(agent)) && (await request.poll(info))) await startKubelet(agent);
      return false;
    });
  });

  await progress.phase('start-jobs', async () => {
    await agent.host.startJobs([{ name: 'endpoint', description: "keep the API's name pointing at a healthy member" }]);
    await progress.waitForWayOut();
  });
}

async function prepareJoin(agent: AgentContext): Promise<JoinInfo> {
  const info = await readJoinInfo(agent);
  if (!info) throw new NotReady('no member has published a join token');
  if (Date.parse(info.expiresAt) <= Date.now()) throw new NotReady(`the join token ran out at ${info.expiresAt}`);

  await takeCas(agent, info);
  if (!(await pointAtHealthy(agent, info.endpoints))) {
    throw new NotReady(`no API server is ready at ${info.endpoints.join(', ')}`);
  }
  await writeBootstrapToken(agent, info.token);
  await keepJoinInfo(agent, info);
  return info;
}

async function isRegistered(agent: AgentContext, info: JoinInfo): Promise<boolean> {
  const pem = await agent.files.textIfAny(paths.kubeletCertificate);
  const address = pem && (await pointAtHealthy(agent, info.endpoints));
  if (!address) return false;
  return (
    (await apiStatus(agent, address, `/api/v1/nodes/${agent.identity.instanceId}`, { cert: pem, key: pem })) === 200
  );
}
