// Tells helm where a chart is.
import { parse } from 'yaml';
import { Failure } from '../../failure';
import type { ChartSource } from '../../protocol/commands';
import { sha256 } from '../../sha256';
import type { AgentContext } from '../base/context';
import { paths } from '../base/paths';
import { download, throughMirror } from './fetch';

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

/** An index gives absolute URLs, often on another host, which helm would follow past the mirror. */
async function fetchArchive(agent: AgentContext, repo: string, { name, version }: ChartSource): Promise<string> {
  const index = readIndex((await download(agent, `${repo}/index.yaml`, MAX_INDEX_BYTES)).toString());
  const entry = index?.entries?.[name]?.find((each) => bare(each.version) === bare(version));
  const url = entry?.urls?.[0];
  if (!url) throw new Failure('AddonFailed', `the mirror of ${repo} lists no chart ${name} ${version}`, HINT);
  const archive = await download(agent, new URL(url, `${repo}/`).href, MAX_CHART_BYTES);
  if (entry.digest && entry.digest !== sha256(archive)) {
    throw new Failure('ChecksumMismatch', `${url} does not match the digest in its index`, 'Refresh the mirror.');
  }
  const path = `${paths.state}/charts/${name}.tgz`;
  await agent.files.write(path, archive);
  return agent.files.path(path);
}

/** The chart's argument, and the flags that go with it. */
export async function chartArguments(agent: AgentContext, chart: ChartSource): Promise<string[]> {
  const repo = chart.repo.replace(/\/+$/, '');
  const version = `--version=${chart.version}`;
  if (repo.startsWith('oci://')) {
    const url = throughMirror(agent, `${repo.replace(/^oci/, 'https')}/${chart.name}`);
    return [url.replace(/^https?/, 'oci'), version, ...(url.startsWith('http:') ? ['--plain-http'] : [])];
  }
  if (throughMirror(agent, repo) === repo) return [chart.name, `--repo=${repo}`, version];
  return [await fetchArchive(agent, repo, chart)];
}
