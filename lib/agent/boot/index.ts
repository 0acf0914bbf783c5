import { Failure, messageOf } from '../../failure';
import { instanceArn } from '../../protocol/layout';
import type { MachineConfig } from '../../protocol/machine-config';
import { roleOfSeed } from '../../protocol/user-data';
import { Bucket } from '../../store/bucket/bucket';
import { type AgentContext, agentContext } from '../base/context';
import { Files } from '../base/files';
import type { Host } from '../base/host';
import { paths } from '../base/paths';
import { Progress, withPatience } from '../base/progress';
import { loadConfig } from '../base/stored';
import { bootMember } from './member';
import { bootWorker } from './worker';

/** Makes the machine a node. It runs from the top after a failure and after every reboot. True if it worked. */
export async function boot(host: Host): Promise<boolean> {
  const [bootParams, identity] = await withPatience(() => Promise.all([host.seed(), host.identity()]));
  const { instanceId } = identity;
  const to = { bucket: new Bucket(bootParams.bucket), clusterId: bootParams.clusterId };

  let config: MachineConfig;
  try {
    config = await withPatience(() => loadConfig(bootParams, to.bucket, new Files(host.root)));
  } catch (error) {
    if (!identity.arn) throw error;
    const role = roleOfSeed(bootParams);
    await new Progress(host, { ...to, instanceArn: identity.arn }, { instanceId, role, group: '' }).fail(error);
    return false;
  }

  const agent = agentContext(host, identity, config, to.bucket);
  const progress = new Progress(
    host,
    { ...to, instanceArn: instanceArn(config.cluster, instanceId) },
    { instanceId, role: config.role, group: config.group },
  );
  void host.wayOut?.opened();
  try {
    await progress.phase('install', () => install(agent));
    await progress.phase('customise', () => customise(agent, progress));
    await (config.role === 'worker' ? bootWorker(agent, progress) : bootMember(agent, progress));
  } catch (error) {
    await progress.fail(error);
    return false;
  }
  await progress.done();
  return true;
}

async function install({ host, config }: AgentContext): Promise<void> {
  // Volumes first: one may be meant for the container runtime. Shorter paths first: one may be inside another.
  const volumes = config.volumes.toSorted((a, b) => a.mountPath.length - b.mountPath.length);
  for (const volume of volumes) await host.mountVolume(volume);
  await host.install(config);
}

async function customise(agent: AgentContext, progress: Progress): Promise<void> {
  const { host, config, files } = agent;
  await once(agent, 'files', async () => {
    for (const { path, content = '', encoding, mode } of config.files) {
      await files.write(path, Buffer.from(content, encoding), Number.parseInt(mode, 8));
    }
  });

  for (const [index, script] of config.userData.entries()) {
    await once(agent, `user-data-${index}`, async () => {
      await progress.waitForWayOut();
      const path = `${paths.state}/user-data/${index}`;
      await files.write(path, script.startsWith('#!') ? script : `#!/bin/bash\n${script}`, 0o700);
      await host.runScript(path).catch((cause: unknown) => {
        const message = `userData[${index}] of ${config.group} failed: ${messageOf(cause)}`;
        throw new Failure('UserDataFailed', message, 'Mend the script and run `slipway apply`.', { cause });
      });
    });
  }
}

/** For what the user gave, which may not be safe to repeat. */
async function once({ files }: AgentContext, name: string, work: () => Promise<void>): Promise<void> {
  const mark = `${paths.state}/done/${name}`;
  if (files.exists(mark)) return;
  await work();
  await files.write(mark, '');
}
