import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../failure';
import { partitionOf } from '../../protocol/partitions';
import { log } from '../base/context';
import type { WayOut } from '../base/host';
import { paths } from '../base/paths';
import { isListening } from '../base/probe';
import type { System } from './system';

/** After this the boot goes on, and what needs the way out then fails in its own words. */
const PATIENCE_MS = 300_000;
const PAUSE_MS = 1_000;
const FOUND = `${paths.state}/done/way-out`;
/** One that started without a network backs off for up to an hour. A machine has at most one of these two. */
const WAKE_SSM_AGENT = ['amazon-ssm-agent', 'snap.amazon-ssm-agent.amazon-ssm-agent']
  .map((unit) => `systemctl try-restart --no-block ${unit}.service || true`)
  .join('; ');

/** The proxy, or else Systems Manager. That is AWS's own, so a third party that is away holds up no boot. */
export function wayOutUrl(env: NodeJS.ProcessEnv = process.env): URL {
  if (env.SLIPWAY_PROXIED && env.https_proxy) return new URL(env.https_proxy);
  const region = env.AWS_REGION ?? '';
  return new URL(env.AWS_ENDPOINT_URL || `https://ssm.${region}.${partitionOf(region).domain}`);
}

function answers({ hostname, port, protocol }: URL): Promise<boolean> {
  return isListening(hostname, Number(port) || (protocol === 'http:' ? 80 : 443));
}

export function wayOutOf({ files, run }: System, url: URL, works = answers, patienceMs = PATIENCE_MS): WayOut {
  let isOpen = files.exists(FOUND);
  let search: Promise<void> | undefined;
  const find = async (): Promise<void> => {
    const deadline = Date.now() + patienceMs;
    while (!(await works(url))) {
      if (Date.now() >= deadline) {
        log(`${url.host} is still out of reach. Going on.`);
        // A unit of its own, which outlives this boot.
        const script = `until curl -s -m 5 -o /dev/null ${url.origin}; do sleep 10; done; ${WAKE_SSM_AGENT}`;
        await run('systemd-run', ['--unit=slipway-wake-ssm-agent', 'sh', '-c', script]);
        return;
      }
      await delay(PAUSE_MS);
    }
    await run('sh', ['-c', WAKE_SSM_AGENT]);
    await files.write(FOUND, '');
  };
  return {
    get isOpen() {
      return isOpen;
    },
    opened() {
      search ??= (isOpen ? Promise.resolve() : find())
        .catch((error: unknown) => log(`Could not restart the SSM Agent: ${messageOf(error)}`))
        .then(() => {
          isOpen = true;
        });
      return search;
    },
  };
}
