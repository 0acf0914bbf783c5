import { Failure } from '../../failure';
import { type Addon, type ChartSource, MAX_MANIFEST_BYTES } from '../../protocol/commands';
import { decodeManifest, type ManifestDocument, readManifest } from '../../spec/manifests';
import type { AgentContext, MachineContext } from '../base/context';
import { download } from './fetch';
import { render } from './releases';

/** An add-on is either a release or documents. */
export interface Contents {
  chart?: ChartSource;
  documents: ManifestDocument[];
}

export async function storedManifest({ bucket }: MachineContext, key: string): Promise<string> {
  const stored = await bucket.read(key);
  if (stored) return decodeManifest(stored.body);
  throw new Failure('AddonFailed', 'its manifest is not in the bucket', 'Run `slipway apply` again.');
}

async function textOf(agent: AgentContext, { name, source }: Addon): Promise<string> {
  if (source.kind === 'inline') return source.text;
  if (source.kind === 'chart') return render(agent, name, source);
  if (source.kind === 'url') return decodeManifest(await download(agent, source.url, MAX_MANIFEST_BYTES));
  return storedManifest(agent, source.key);
}

export async function contentsOf(agent: AgentContext, addon: Addon): Promise<Contents> {
  const { source } = addon;
  if (source.kind === 'chart' && !source.render) return { chart: source, documents: [] };
  const documents = readManifest(await textOf(agent, addon));
  if (documents.length > 0 || source.kind === 'inline') return { documents };
  // More likely a mistake than a wish to prune everything.
  throw new Failure('InvalidManifest', 'its manifest holds no object', 'To remove an add-on, take it out of the spec.');
}
