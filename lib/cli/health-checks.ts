import { spawnSync } from 'node:child_process';
import { engines } from '../../package.json';
import type { Info } from '../client';
import { messageOf } from '../failure';
import { minorNumber } from '../spec/versions';
import { modelledNote } from './local-cloud';
import type { Session } from './session';

export interface Check {
  name: string;
  /** A warning is about something that only some commands need. */
  status: 'ok' | 'warning' | 'failed';
  message: string;
}

export async function healthChecks(session: Session): Promise<Check[]> {
  const { check, info } = await stackCheck(session);
  const forShell = '`slipway shell` needs it.';
  const tools =
    session.target === 'aws'
      ? [toolCheck(['aws'], forShell), toolCheck(['session-manager-plugin'], forShell)]
      : [toolCheck(['micromamba', 'mamba', 'conda'], '`slipway local up` installs its tools with one of them.')];
  return [nodeCheck(), check, kubectlCheck(info), ...tools];
}

function nodeCheck(): Check {
  const least = engines.node.replace('>=', '');
  const { node } = process.versions;
  if (node.localeCompare(least, 'en', { numeric: true }) >= 0) return { name: 'node', status: 'ok', message: node };
  return { name: 'node', status: 'failed', message: `${node} is too old. Install ${least} or later.` };
}

/** One call proves the credentials, the stack and the caller's policy. */
async function stackCheck(session: Session): Promise<{ check: Check; info?: Info }> {
  const name = session.target === 'local' ? 'local cloud' : 'stack';
  try {
    const info = await (await session.client()).call('getInfo');
    const modelled = session.target === 'local' && modelledNote((await session.local()).requireLocalState());
    const found = `${info.stack} in account ${info.accountId}, ${info.region}, answers ${info.caller.arn}.`;
    return { info, check: { name, status: 'ok', message: modelled ? `${found} ${modelled}` : found } };
  } catch (error) {
    const message = [messageOf(error), (error as { hint?: string }).hint].filter(Boolean).join(' ');
    return { check: { name, status: 'failed', message } };
  }
}

function firstLineOf(program: string, args: string[]): string | undefined {
  const { status, stdout } = spawnSync(program, args, { encoding: 'utf8', timeout: 20_000 });
  return status === 0 ? stdout.trim().split('\n')[0] : undefined;
}

function toolCheck(programs: string[], need: string): Check {
  for (const name of programs) {
    const message = firstLineOf(name, ['--version']);
    if (message !== undefined) return { name, status: 'ok', message };
  }
  return { name: programs.join(' or '), status: 'warning', message: `Not found. ${need}` };
}

function kubectlCheck(info: Info | undefined): Check {
  const name = 'kubectl';
  const version = firstLineOf(name, ['version', '--client'])?.match(/\d+\.\d+\.\d+/)?.[0];
  if (!version) return { name, status: 'warning', message: 'Not found. You need it to use a cluster.' };
  const wanted = info?.defaultKubernetesVersion ?? version;
  if (Math.abs(minorNumber(version) - minorNumber(wanted)) <= 1) return { name, status: 'ok', message: version };
  return { name, status: 'warning', message: `${version} is more than one minor from the stack's default, ${wanted}.` };
}
