// Helm releases, named after their add-ons.
import type { ChartSource } from '../../protocol/commands';
import { jsonForGo } from '../../spec/go-yaml';
import { readManifest } from '../../spec/manifests';
import type { AgentContext } from '../base/context';
import { ProgramError } from '../base/program';
import { chartArguments } from './chart-location';
import { HOOK_SECONDS, helm } from './helm';
import { findLive } from './prune';
import { makeWayFor } from './release-conflicts';
import type { Session } from './session';

interface Revision {
  metadata: { name: string; labels: { status: string; version: string } };
}

const secretsOf = (namespace: string): string => `/api/v1/namespaces/${namespace}/secrets`;

function helmWithValues(agent: AgentContext, args: string[], { values }: ChartSource): Promise<string> {
  return helm(agent, [...args, '--values=-'], jsonForGo(values));
}

async function newestRevision({ api }: Session, name: string, namespace: string): Promise<Revision | undefined> {
  const labelSelector = `owner=helm,name=${name},status!=superseded`;
  const revisions = await api.list<Revision>(secretsOf(namespace), { labelSelector });
  return revisions.sort((a, b) => Number(a.metadata.labels.version) - Number(b.metadata.labels.version)).at(-1);
}

/** It is deployed, and none of its objects has been deleted since. */
export async function isWhole(session: Session, name: string, namespace: string): Promise<boolean> {
  if ((await newestRevision(session, name, namespace))?.metadata.labels.status !== 'deployed') return false;
  const manifest = await helm(session.agent, ['get', 'manifest', name, `--namespace=${namespace}`]);
  const refs = readManifest(manifest).map(({ ref }) => ({ ...ref, namespace: ref.namespace ?? namespace }));
  // A finished Job may have been cleared away, and must not run again for that.
  const lasting = refs.filter(({ kind }) => kind !== 'Job');
  return (await Promise.all(lasting.map((ref) => findLive(session, ref)))).every(Boolean);
}

export async function uninstall({ agent }: Session, name: string, namespace: string): Promise<void> {
  await helm(agent, [
    'uninstall',
    name,
    `--namespace=${namespace}`,
    '--ignore-not-found',
    `--timeout=${HOOK_SECONDS}s`,
  ]);
}

export async function install(session: Session, name: string, chart: ChartSource): Promise<void> {
  const { agent, api } = session;
  const { namespace } = chart;
  const location = await chartArguments(agent, chart);
  // A helm that was killed leaves a mark that makes every later one refuse. The objects that it made carry the
  // release's name, so the next one takes them over.
  const newest = (await newestRevision(session, name, namespace))?.metadata;
  if (newest?.labels.status.startsWith('pending')) await api.delete(`${secretsOf(namespace)}/${newest.name}`);
  if (newest?.labels.status === 'uninstalling') await uninstall(session, name, namespace);

  const flags = ['--install', '--create-namespace', '--reset-values', '--force-conflicts', '--history-max=5'];
  // The API server checks every field anyway, and its whole schema is slow to fetch.
  const quick = ['--disable-openapi-validation', `--timeout=${HOOK_SECONDS}s`];
  const upgrade = (): Promise<string> =>
    helmWithValues(agent, ['upgrade', name, ...location, `--namespace=${namespace}`, ...flags, ...quick], chart);
  try {
    await upgrade();
  } catch (error) {
    const { cause } = error as Error;
    const stderr = cause instanceof ProgramError ? cause.stderr : '';
    // Only a revision that was stored has a manifest.
    const failed = stderr.includes('" is invalid')
      ? (await newestRevision(session, name, namespace))?.metadata
      : undefined;
    if (failed?.labels.status !== 'failed') throw error;
    const manifest = await helm(agent, ['get', 'manifest', name, `--namespace=${namespace}`]);
    if (!(await makeWayFor(session, { name, namespace, manifest, stderr }))) throw error;
    await upgrade();
  }
}

export async function render(agent: AgentContext, name: string, chart: ChartSource): Promise<string> {
  const flags = [
    `--namespace=${chart.namespace}`,
    `--kube-version=${agent.config.cluster.kubernetesVersion}`,
    '--include-crds',
  ];
  return helmWithValues(agent, ['template', name, ...(await chartArguments(agent, chart)), ...flags], chart);
}
