import { messageOf } from '../failure';
import { Bucket } from '../store/bucket/bucket';
import { keepShipping } from './audit';
import { runDueBackups } from './backup/schedule';
import { backupMachineOf } from './backup/tools';
import { runCommand } from './base/commands';
import { type AgentContext, agentContext, log } from './base/context';
import { Files } from './base/files';
import type { Host } from './base/host';
import { loadConfig } from './base/stored';
import { boot } from './boot';
import { defragmentIfDue } from './etcd/defrag-schedule';
import { keepFence } from './member/fence';
import { upkeep } from './member/upkeep';
import { followEndpoint } from './nodes/follow-endpoint';
import { provideCredentials, REGISTRY_CREDENTIALS_JOB } from './nodes/registry-credentials';
import { keepSigning } from './nodes/signer';
import { keepStreaming } from './stream';
import { streamMachineOf } from './stream/tools';
import { verbs } from './verbs';
import { serveWebhook } from './webhook';

const jobs = new Map<string, (agent: AgentContext) => Promise<unknown>>([
  ['upkeep', upkeep],
  ['backup', (agent) => runDueBackups(backupMachineOf(agent))],
  ['defrag', defragmentIfDue],
  ['fence', keepFence],
  ['endpoint', followEndpoint],
  ['webhook', serveWebhook],
  ['signer', keepSigning],
  ['audit', keepShipping],
  ['stream', (agent) => keepStreaming(streamMachineOf(agent))],
  [REGISTRY_CREDENTIALS_JOB, provideCredentials],
]);

async function contextOf(host: Host): Promise<AgentContext> {
  const [bootParams, identity] = await Promise.all([host.seed(), host.identity()]);
  const bucket = new Bucket(bootParams.bucket);
  return agentContext(host, identity, await loadConfig(bootParams, bucket, new Files(host.root)), bucket);
}

/** Runs the agent once and gives its exit status: `boot`, `run COMMAND_ID`, or a job's name. It keeps no global state. */
export async function runAgent(argv: string[], host: Host): Promise<number> {
  const [name = '', id] = argv;
  const job = jobs.get(name);
  try {
    if (name === 'boot' && argv.length === 1) return (await boot(host)) ? 0 : 1;
    if (name === 'run' && id && argv.length === 2) {
      // SSM keeps output for a month, so the result goes only to the bucket. Status 0 says that it is there.
      log(`Command ${id} ${(await runCommand(await contextOf(host), id, verbs)).status}.`);
      return 0;
    }
    if (job && argv.length === 1) {
      await job(await contextOf(host));
      return 0;
    }
  } catch (error) {
    log(`${name} failed: ${messageOf(error)}`);
    return 1;
  }
  log(`Usage: slipway-agent boot | run COMMAND_ID | ${[...jobs.keys()].join(' | ')}`);
  return 2;
}
