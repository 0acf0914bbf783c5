import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../failure';
import type { AgentContext } from '../base/context';
import { pointAtHealthy } from '../kubernetes/endpoint';
import { keepJoinInfo, keptJoinInfo, readJoinInfo } from '../kubernetes/join-info';
import { startKubelet, writeBootstrapToken } from '../kubernetes/kubelet';
import { CertificateRequest, lacksCertificates, servingIsDue } from './worker';
import { reportCas, takeCas } from './worker-cas';

const PROBE_MS = 3_000;
const REFRESH_MS = 60_000;
/** While no member answers, and for a little after, the cluster may be in a restore. */
const ALERT_MS = 120_000;

/** A worker's one job. It goes on without the bucket, with the members that it last knew. */
export async function followEndpoint(agent: AgentContext): Promise<never> {
  let refreshedAt = Date.now();
  let alertUntil = 0;
  let reportedCas: string | undefined;
  const followCas = async (): Promise<void> => {
    const info = await keptJoinInfo(agent);
    const bundle = info && (await takeCas(agent, info));
    if (bundle && bundle !== reportedCas) await reportCas(agent, bundle);
    reportedCas = bundle;
  };
  const request = new CertificateRequest(agent);
  const renewCertificates = async (): Promise<void> => {
    const info = await keptJoinInfo(agent);
    if (!info?.signsNodes || !((await lacksCertificates(agent)) || (await servingIsDue(agent)))) return;
    if (await request.poll(info)) await startKubelet(agent);
  };
  for (;;) {
    await delay(PROBE_MS);
    if (Date.now() < alertUntil || Date.now() - refreshedAt > REFRESH_MS) {
      refreshedAt = Date.now();
      await refreshJoinInfo(agent).catch((error) => agent.log(`Could not refresh the members: ${messageOf(error)}`));
      await followCas().catch((error) => agent.log(`Could not refresh the CAs: ${messageOf(error)}`));
      await renewCertificates().catch((error) => agent.log(`Could not renew the certificates: ${messageOf(error)}`));
    }
    const endpoints = (await keptJoinInfo(agent))?.endpoints;
    if (endpoints && !(await pointAtHealthy(agent, endpoints))) alertUntil = Date.now() + ALERT_MS;
  }
}

export async function refreshJoinInfo(agent: AgentContext): Promise<void> {
  const [kept, fresh] = await Promise.all([keptJoinInfo(agent), readJoinInfo(agent)]);
  if (!fresh || JSON.stringify(fresh) === JSON.stringify(kept)) return;
  await writeBootstrapToken(agent, fresh.token);
  if (fresh.generation !== kept?.generation) {
    // The snapshot may be older than this node, and a kubelet registers only when it starts.
    agent.log(`The cluster was restored to generation ${fresh.generation}. Starting the kubelet again.`);
    await pointAtHealthy(agent, fresh.endpoints);
    await startKubelet(agent);
  }
  await keepJoinInfo(agent, fresh);
}
