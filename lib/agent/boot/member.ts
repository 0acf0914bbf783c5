import type { AgentContext } from '../base/context';
import type { Job } from '../base/host';
import { paths } from '../base/paths';
import type { Progress } from '../base/progress';
import { readSettings, settingsToBootIn } from '../base/stored';
import { prepareCredentials } from '../components/certificates';
import { configureOnce } from '../etcd/configure';
import { mendIfFull } from '../etcd/defrag';
import { claimVolume } from '../etcd/label';
import { startEtcd } from '../etcd/start';
import { attachEtcdVolume } from '../etcd/volume';
import { reencryptRetired } from '../keys/secrets';
import { pointEndpointAt } from '../kubernetes/endpoint';
import { startKubelet } from '../kubernetes/kubelet';
import { markMember } from '../kubernetes/labels';
import { clearAfterRestore } from '../member/after-restore';
import { configureNewCluster, ensureKubeletAccess } from '../member/cluster-objects';
import { ensureJoinToken } from '../member/join-token';
import { upkeep } from '../member/upkeep';
import { giveUpForRoom, prepareSettings, startControlPlane } from './components';
import { etcdMachineOf } from './etcd-tools';

const START_SECONDS = 600;
const MINUTE = 60;
const SHORTEST_BACKUP_PAUSE = 5;

export async function bootMember(agent: AgentContext, progress: Progress): Promise<void> {
  const etcd = etcdMachineOf(agent, progress);
  progress.runsEtcd(agent.host.runningEtcdTag);
  await agent.files.remove(paths.booted);
  await progress.phase('certificates', async () => {
    await pointEndpointAt(agent, [agent.identity.address]);
    await prepareSettings(agent, progress);
    await prepareCredentials(agent);
  });

  const settings = await progress.phase('etcd-volume', async () => {
    await agent.host.mountEtcdVolume(await attachEtcdVolume(agent, progress));
    const current = await progress.wait("the control plane's settings", Infinity, () => settingsToBootIn(agent));
    progress.startsIn(current.generation);
    await claimVolume(etcd, current.generation);
    return current;
  });

  await progress.phase('kubelet', () => startKubelet(agent));
  await progress.phase('etcd', () => startEtcd(etcd, settings).then(() => mendIfFull(agent)));

  if (settings.restoreFrom) await progress.phase('secrets', () => reencryptRetired(agent));
  // Not sooner: without etcd the API server crashes, and the kubelet then waits longer and longer to start it.
  await progress.phase('api-server', () => startControlPlane(agent, progress));

  await progress.phase('cluster', async () => {
    // From here on it asks EC2, and a member that has booted must be able to take commands.
    await progress.waitForWayOut();
    await configureOnce(etcd, settings.generation, () =>
      settings.restoreFrom ? clearAfterRestore(agent, progress, settings) : configureNewCluster(agent),
    );
    await ensureKubeletAccess(agent);
    // A restore may have superseded this member meanwhile, and a token would say that its generation has started.
    const current = await readSettings(agent);
    if (current.generation === settings.generation) await ensureJoinToken(agent, current);
  });

  await progress.phase('node', () =>
    progress.wait('the kubelet to register its node', START_SECONDS, async () => {
      await giveUpForRoom(agent);
      return markMember(agent);
    }),
  );

  await progress.phase('start-jobs', async () => {
    await agent.host.startJobs(memberJobs(settings.backup?.everySeconds));
    await upkeep(agent);
  });
  await agent.files.write(paths.booted, '');
}

export function memberJobs(backupSeconds = MINUTE): Job[] {
  return [
    { name: 'webhook', description: 'give pods the AWS role of their service account' },
    { name: 'signer', description: "sign each worker's certificates on its proof" },
    { name: 'fence', description: 'stop the API server for a restore or a roll, and follow a restore' },
    { name: 'upkeep', description: 'renew the join token and certificates, and publish status', everySeconds: MINUTE },
    { name: 'defrag', description: 'defragment etcd when that is worth it', everySeconds: MINUTE },
    {
      name: 'backup',
      description: 'take the snapshots and drills that are due',
      everySeconds: Math.max(SHORTEST_BACKUP_PAUSE, Math.min(MINUTE, backupSeconds)),
    },
  ];
}
