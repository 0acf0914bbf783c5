import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readCallLog } from '../../local-cloud/endpoint/call-log';
import { clientsOf } from '../../local-cloud/endpoint/clients';
import { type EndpointOptions, serveEndpoint } from '../../local-cloud/endpoint-server';
import { type FleetOptions, startFleet } from '../../local-cloud/fleet';
import { startMoto } from '../../local-cloud/moto';

interface Options extends Partial<EndpointOptions>, Pick<FleetOptions, 'onEvent'> {
  /** Default: `none`, with which groups launch instances and nothing runs on them. */
  machines?: FleetOptions['kind'];
}

/**
 * Starts moto behind the strict endpoint and points this process's AWS clients at it. A client keeps the address that
 * it first used, so a test file starts one endpoint.
 */
export async function startEndpoint(options: Options = {}) {
  const { region = 'us-east-1', machines = 'none', onEvent } = options;
  const folder = mkdtempSync(join(tmpdir(), 'slipway-endpoint-'));
  const callLog = join(folder, 'calls.jsonl');
  const moto = await startMoto();
  const fleet = startFleet({ kind: machines, onEvent, folder: join(folder, 'machines') });
  const rules = [...(options.rules ?? []), fleet.rules];
  const endpoint = await serveEndpoint({ ...options, rules, motoUrl: moto.url, region, callLog });
  const environment = {
    AWS_ENDPOINT_URL: endpoint.url,
    // With an address for a host, the S3 client puts the bucket in the path.
    AWS_ENDPOINT_URL_S3: `http://127.0.0.1:${endpoint.port}`,
    AWS_REGION: region,
  };
  Object.assign(process.env, environment);
  return {
    ...endpoint,
    callLog,
    /** Ordinary clients, without retries. `context.aws` has ones that see no read lag and leave no log. */
    clients: clientsOf(endpoint.url, region, 'test'),
    calls: () => readCallLog(callLog),
    async stop() {
      await fleet.stop();
      await endpoint.stop();
      await moto.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export type TestEndpoint = Awaited<ReturnType<typeof startEndpoint>>;
