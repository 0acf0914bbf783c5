// A copy of the member's files from before a change. It needs neither AWS nor kubeadm to put them back, and for as long
// as it exists the change is unproven: if the agent or the machine dies, the next boot or upkeep puts them back.

import { COMPONENTS } from '../../protocol/component-settings';
import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';
import { keyFiles, listPki } from '../kubernetes/key-files';
import { AUDIT_POLICY } from '../kubernetes/kubeadm-config';
import { KUBECONFIGS } from './certificates';
import { manifestOf } from './files';
import { withoutIdleDelay } from './idle';

const COPY = `${paths.state}/before-change.json`;

/** Manifests come last, since each restarts a component that reads the others. */
const CHANGEABLE = [
  paths.componentSettings,
  paths.kubeadmConfig,
  keyFiles.clientAuthorities,
  keyFiles.encryption,
  AUDIT_POLICY,
  ...KUBECONFIGS.map((name) => `${paths.kubernetes}/${name}`),
  paths.agentKubeconfig,
  ...COMPONENTS.map(manifestOf),
];

export async function keepWayBack({ files }: AgentContext): Promise<void> {
  const kept = [...(await listPki({ files })), ...CHANGEABLE];
  const contents = await Promise.all(kept.map(async (path) => [path, (await files.textIfAny(path)) ?? null]));
  await files.write(COPY, JSON.stringify(contents));
}

export function dropWayBack({ files }: AgentContext): Promise<void> {
  return files.remove(COPY);
}

type Copy = [path: string, content: string | null][];

async function putBack({ files }: AgentContext, contents: Copy): Promise<void> {
  for (const [original, content] of contents) {
    // The fence has stopped the API server meanwhile, and must find its manifest where it left it.
    const isFenced = original === paths.apiServerManifest && files.exists(paths.fencedManifest);
    const path = isFenced ? paths.fencedManifest : original;
    if (content === null) await files.remove(path);
    else if (content !== (await files.textIfAny(path)))
      await files.write(path, content, path.endsWith('.crt') ? 0o644 : 0o600);
  }
}

/** Does nothing unless a change is unproven. Call it under the lock `SETTINGS_LOCK`. */
export async function takeWayBack(agent: AgentContext): Promise<void> {
  const contents = await agent.files.json<Copy>(COPY);
  if (!contents) return;
  agent.log("Putting back the control plane's earlier settings.");
  await withoutIdleDelay(agent, () => putBack(agent, contents));
  await dropWayBack(agent);
}
