import { Failure, messageOf } from '../../failure';
import { mirrored } from '../../protocol/user-data';
import type { AgentContext } from '../base/context';
import { NotReady } from '../base/errors';

const TIMEOUT_SECONDS = 120;

/** Plain HTTP has no place in a mirror's layout, and what is already on the mirror stays there. */
export function throughMirror({ config }: AgentContext, url: string): string {
  const { mirror } = config.cluster;
  return mirror && url.startsWith('https://') && !url.startsWith(mirror) ? mirrored(url, mirror) : url;
}

function isLasting(cause: unknown): boolean {
  const { code = '' } = (cause ?? {}) as { code?: string };
  return code === 'ENOTFOUND' || /CERT|SIGNATURE/.test(code);
}

export async function download(agent: AgentContext, url: string, maxBytes: number): Promise<Buffer> {
  const source = throughMirror(agent, url);
  const hint = source === url ? 'Check the URL.' : `Check the URL, and that the mirror holds ${url}.`;
  try {
    const reply = await fetch(source, { signal: AbortSignal.timeout(TIMEOUT_SECONDS * 1000) });
    if (!reply.ok) {
      await reply.body?.cancel();
      if (reply.status >= 500 || reply.status === 429) throw new Error(`HTTP ${reply.status}`);
      throw new Failure('DownloadFailed', `${source} answered HTTP ${reply.status}`, hint);
    }
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    for await (const chunk of reply.body ?? []) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw new Failure('DownloadFailed', `${source} is larger than ${maxBytes} bytes`, hint);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    if (error instanceof Failure) throw error;
    const { cause = error } = error as Error;
    const message = `${source} could not be fetched: ${messageOf(cause)}`;
    throw isLasting(cause) ? new Failure('DownloadFailed', message, hint) : new NotReady(message);
  }
}
