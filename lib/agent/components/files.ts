// From settings to the files that the kubelet and the components read. A boot and a change both come through here.
import type { Component, ComponentSettings } from '../../protocol/component-settings';
import type { AgentContext } from '../base/context';
import { ownSettings } from '../base/member-settings';
import { paths } from '../base/paths';
import { readPki, readSettings } from '../base/stored';
import { writeEtcdPod } from '../etcd/pod';
import { volumeGeneration } from '../etcd/volume';
import { initPhase, writeControlPlaneFiles } from '../kubernetes/control-plane-files';

export const SERVING_CERTIFICATE = [`${paths.pki}/apiserver.crt`, `${paths.pki}/apiserver.key`];

export const manifestOf = (component: Component): string => `${paths.manifests}/${component}.yaml`;

/** Makes these the member's settings. No component restarts yet, and kubeadm has still to make a missing certificate. */
export async function writeSettings(agent: AgentContext, settings: ComponentSettings): Promise<void> {
  const { files } = agent;
  const [pki, { members }] = await Promise.all([readPki(agent), readSettings(agent)]);
  const before = files.exists(paths.componentSettings) ? await ownSettings(agent) : undefined;
  if (before?.revisions.certSans !== settings.revisions.certSans) {
    for (const path of SERVING_CERTIFICATE) await files.remove(path);
  }
  await files.write(paths.componentSettings, JSON.stringify(settings));
  await writeControlPlaneFiles(agent, pki, members.length > 1);
}

/** The kubelet starts the component again if its settings have changed. For etcd, the volume must hold its data. */
export async function writeManifest(agent: AgentContext, component: Component): Promise<void> {
  if (component === 'etcd') return writeEtcdPod(agent, (await volumeGeneration(agent)) ?? 0, 'existing');
  await initPhase(agent, ['control-plane', component.replace(/^kube-/, '')]);
}

/** kubeadm keeps one that exists. */
export function ensureServingCertificate(agent: AgentContext): Promise<void> {
  return initPhase(agent, ['certs', 'apiserver']);
}
