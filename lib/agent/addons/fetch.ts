// Downloads of manifests, and of charts that helm cannot be left to fetch. curl follows the proxy's variables.
import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { Failure } from '../../failure';
import { MIRRORED_REGISTRIES, mirrored } from '../../protocol/user-data';
import type { AgentContext } from '../base/context';
import { NotReady } from '../base/errors';
import { paths } from '../base/paths';
import { ProgramError } from '../base/program';
import { credentialsOf, registryOf } from '../base/registries';

const TIMEOUT_SECONDS = 120;
const FOLDER = `${paths.state}/add-on-downloads`;
/** curl's exit statuses. */
const EXITS = { unknownProxy: 5, unknownHost: 6, httpError: 22, untrusted: 60, tooLarge: 63 };

/** Plain HTTP has no place in a mirror's layout, and the mirror has nothing of the company's own hosts. */
export function throughMirror({ config }: AgentContext, url: string): string {
  const { mirror } = config.cluster;
  if (!mirror || !url.startsWith('https://') || url.startsWith(mirror)) return url;
  const { host } = new URL(url);
  return registryOf(config, host) && !(host in MIRRORED_REGISTRIES) ? url : mirrored(url, mirror);
}

/** Only over TLS. curl does not pass it on when it is sent to another host. */
async function authorization({ config }: AgentContext, url: string): Promise<string> {
  const { protocol, host } = new URL(url);
  const registry = protocol === 'https:' && registryOf(config, host);
  if (!registry) return '';
  const { username, password } = await credentialsOf(registry);
  return `authorization: Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

function failureOf({ exitCode, stdout, stderr }: ProgramError, source: string, usualHint: string): Error {
  const [status = 0, ofProxy = 0] = stdout.split(' ').map(Number);
  const failure = (problem: string, hint = usualHint): Failure =>
    new Failure('DownloadFailed', `${source} ${problem}`, hint);
  const problem = `could not be fetched: ${stderr.trim().split('\n')[0]}`;
  if (ofProxy >= 400 && ofProxy < 500)
    return failure(
      `was refused by the proxy, with HTTP ${ofProxy}`,
      'Have the proxy allow it, or add it to network.proxy.noProxy.',
    );
  if (exitCode === EXITS.httpError && status < 500 && status !== 429)
    return failure(`answered HTTP ${status}`, status === 401 ? 'Check its credentials in `registries`.' : usualHint);
  if (exitCode === EXITS.untrusted) return failure(problem, "If its CA is your company's, add that to `trustedCas`.");
  if (exitCode === EXITS.unknownHost || exitCode === EXITS.unknownProxy) return failure(problem);
  return new NotReady(`${source} ${problem}`);
}

export async function download(agent: AgentContext, url: string, maxBytes: number): Promise<Buffer> {
  const { files } = agent;
  const source = throughMirror(agent, url);
  const hint = source === url ? 'Check the URL.' : `Check the URL, and that the mirror holds ${url}.`;
  const tooLarge = new Failure('DownloadFailed', `${source} is larger than ${maxBytes} bytes`, hint);
  const path = `${FOLDER}/${randomUUID()}`;
  const limits = ['--max-time', String(TIMEOUT_SECONDS), '--max-filesize', String(maxBytes)];
  const output = ['--write-out', '%{http_code} %{http_connect}', '--output', files.path(path)];
  await files.write(path, '');
  try {
    await agent.curl(['-qfsSL', '--globoff', '--compressed', '--header', '@-', ...limits, ...output, '--url', source], {
      input: await authorization(agent, source),
      timeoutSeconds: 2 * TIMEOUT_SECONDS,
    });
    const body = await readFile(files.path(path));
    // Before 8.4, curl goes only by the length that the server announces.
    if (body.length > maxBytes) throw tooLarge;
    return body;
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    throw error.exitCode === EXITS.tooLarge ? tooLarge : failureOf(error, source, hint);
  } finally {
    await files.remove(path);
  }
}
