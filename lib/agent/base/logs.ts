import { messageOf } from '../../failure';
import { keys } from '../../protocol/layout';
import { redact } from '../../redact';
import type { Bucket } from '../../store/bucket/bucket';
import { log } from './context';
import type { Host } from './host';

const LOG_CHARACTERS = 16_000;

export interface Destination {
  bucket: Bucket;
  clusterId: string;
  instanceArn: string;
}

/** Stores the ends of the machine's logs for `slipway diagnose`. It never throws. */
export async function sendLogs(host: Host, to: Destination): Promise<void> {
  try {
    const ends = Object.entries(await host.logs()).map(([name, text]) => [name, redact(text).slice(-LOG_CHARACTERS)]);
    await to.bucket.writeJson(keys.logs(to.clusterId, to.instanceArn), Object.fromEntries(ends));
  } catch (error) {
    log(`Could not send the logs: ${messageOf(error)}`);
  }
}
