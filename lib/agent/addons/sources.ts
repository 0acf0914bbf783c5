import { Failure } from '../../failure';
import { type Addon, type ChartSource, MAX_MANIFEST_BYTES } from '../../store/bucket/commands';
import type { AgentContext, MachineContext } from '../context';
import { type ManifestDocument, readManifest } from './documents';
import { download } from './fetch';
import { render } from './releases';

/** An add-on is either a release or documents. */
export interface Contents {
  chart?: ChartSource;
  documents: ManifestDocument[];
}

/** Windows' shells write UTF-16 when output is redirected. */
function decode(bytes: Buffer): string {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Failure('InvalidManifest', 'its manifest is not text', 'Save it as UTF-8.');
  }
}

export async function storedManifest({ bucket }: MachineContext, key: string): Promise<string> {
  const stored = await bucket.read(key);
  if (stored) return decode(stored.body);
  throw new Failure('AddonFailed', 'its manifest is not in the bucket', 'Run `slipway apply` again.');
}

async function textOf(agent: AgentContext, { name, source }: Addon): Promise<string> {
  if (source.kind === 'inline') return source.text;
  if (source.kind === 'chart') return render(agent, name, source);
  if (source.kind === 'url') return decode(await download(agent, source.url, MAX_MANIFEST_BYTES));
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
