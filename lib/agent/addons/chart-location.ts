// Tells helm where a chart is.
import { randomUUID } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { parse } from 'yaml';
import { Failure } from '../../failure';
import type { ChartSource } from '../../protocol/commands';
import { sha256 } from '../../sha256';
import type { Registry } from '../../spec/schema';
import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';
import { credentialsOf, registryOf } from '../base/registries';
import { download, throughMirror } from './fetch';
import { helm } from './helm';

const MAX_INDEX_BYTES = 64 * 1024 * 1024;
const MAX_CHART_BYTES = 32 * 1024 * 1024;
const HINT = "Check the chart's repo, name and version.";

interface Index {
  entries?: Record<string, { version?: string; urls?: string[]; digest?: string }[]>;
}

const bare = (version = ''): string => version.replace(/^v/, '');

function readIndex(text: string): Index | undefined {
  try {
    return parse(text, { schema: 'failsafe', uniqueKeys: false, maxAliasCount: -1 });
  } catch {
    return undefined;
  }
}

async function kept({ files }: AgentContext, name: string, archive: Buffer): Promise<string> {
  const path = `${paths.state}/charts/${name}.tgz`;
  await files.write(path, archive);
  return files.path(path);
}

/** Helm would follow an index's absolute URLs past the mirror, and takes a password only as an argument. */
async function fetchArchive(agent: AgentContext, repo: string, { name, version }: ChartSource): Promise<string> {
  const index = readIndex((await download(agent, `${repo}/index.yaml`, MAX_INDEX_BYTES)).toString());
  const entry = index?.entries?.[name]?.find((each) => bare(each.version) === bare(version));
  const url = entry?.urls?.[0];
  const place = throughMirror(agent, repo) === repo ? repo : `the mirror of ${repo}`;
  if (!url) throw new Failure('AddonFailed', `${place} lists no chart ${name} ${version}`, HINT);
  const archive = await download(agent, new URL(url, `${repo}/`).href, MAX_CHART_BYTES);
  if (entry.digest && entry.digest !== sha256(archive)) {
    throw new Failure('ChecksumMismatch', `${url} does not match the digest in its index`, `Refresh ${place}.`);
  }
  return kept(agent, name, archive);
}

/** Helm keeps a login in a file, so that is in memory, and lasts only for this pull. */
async function pullArchive(
  agent: AgentContext,
  registry: Registry,
  reference: string,
  chart: ChartSource,
): Promise<string> {
  const { files } = agent;
  const { username, password } = await credentialsOf(registry);
  const folder = `${paths.logins}/${randomUUID()}`;
  const login = `--registry-config=${files.path(`${folder}/login.json`)}`;
  const pulled = files.path(`${folder}/chart`);
  await files.makeFolder(`${folder}/chart`);
  try {
    const { host } = new URL(reference);
    await helm(agent, ['registry', 'login', host, login, `--username=${username}`, '--password-stdin'], password);
    await helm(agent, ['pull', reference, login, `--version=${chart.version}`, `--destination=${pulled}`]);
    const [archive] = await readdir(pulled);
    return await kept(agent, chart.name, await readFile(`${pulled}/${archive}`));
  } finally {
    await files.remove(folder);
  }
}

/** The chart's argument, and the flags that go with it. */
export async function chartArguments(agent: AgentContext, chart: ChartSource): Promise<string[]> {
  const repo = chart.repo.replace(/\/+$/, '');
  const version = `--version=${chart.version}`;
  const isOci = repo.startsWith('oci://');
  const url = throughMirror(agent, isOci ? `${repo.replace(/^oci/, 'https')}/${chart.name}` : repo);
  const registry = url.startsWith('https:') ? registryOf(agent.config, new URL(url).host) : undefined;
  if (isOci) {
    const reference = url.replace(/^https?/, 'oci');
    if (registry) return [await pullArchive(agent, registry, reference, chart)];
    return [reference, version, ...(url.startsWith('http:') ? ['--plain-http'] : [])];
  }
  if (url === repo && !registry) return [chart.name, `--repo=${repo}`, version];
  return [await fetchArchive(agent, repo, chart)];
}
