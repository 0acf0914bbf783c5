// Puts the local cloud together: moto, the strict endpoint before it, the machines, the stack and the bridges.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Failure, messageOf } from '../lib/failure';
import { assemble } from './assembly';
import { Bridges } from './bridges';
import { listen } from './bridges/http';
import { deployInto, LOCAL_SETTINGS } from './deployment';
import { seededDurations } from './endpoint/durations';
import type { RuleSet } from './endpoint/rule';
import { serveEndpoint } from './endpoint-server';
import { startFleet } from './fleet';
import { chooseMachines } from './machine-mode';
import { ensureGuestDownloads } from './machines/vm/downloads';
import { GUEST_MIRROR_URL, VM_KUBERNETES_VERSION } from './machines/vm/support';
import { startMirror } from './mirror';
import { standInMakers } from './mirror/makers';
import { startMoto } from './moto';
import type { LocalOptions } from './options';
import { parseQuotas } from './rules/quotas/limits';
import { type LocalState, localPaths } from './state';
import type { Stops } from './stops';
import type { Progress } from './tools';

export interface LocalCloud {
  state: LocalState;
  /** Settles if moto ends, after which nothing works. */
  ended: Promise<void>;
}

function quotasOf({ quotas = {} }: LocalOptions): Record<string, number> {
  try {
    return parseQuotas(quotas);
  } catch (error) {
    throw new Failure('InvalidOption', messageOf(error), 'Correct the file given to --quotas.');
  }
}

export async function startLocalCloud(
  home: string,
  options: LocalOptions,
  stops: Stops,
  progress: Progress,
): Promise<LocalCloud> {
  const { region = 'us-east-1', latency = 'none', timeScale = 1, seed = 1 } = options;
  const quotas = quotasOf(options);
  const { logs, callLog, ...paths } = localPaths(home);
  writeFileSync(callLog, '');

  // moto and the endpoint must be told where the bridges are, and the bridges are made from both. Nothing calls them earlier.
  let bridges!: Bridges;
  const control = stops.add(await listen((request, body) => bridges.control(request, body)));
  const duration = seededDurations(latency, seed);
  const transitionSeconds = duration('stateTransition', 'every');
  const workflows = { bridgePort: control.port, timeScale, transitionSeconds };
  const guests = options.machines === 'vm';
  const versions = guests && { kubernetesVersions: [VM_KUBERNETES_VERSION] };
  const [moto, assembly, machines] = await Promise.all([
    startMoto({ workflows, logFile: join(logs, 'moto.log'), progress }).then((started) => stops.add(started)),
    assemble({ ...LOCAL_SETTINGS, ...versions, ...options.settings }, progress),
    chooseMachines(options.machines, progress),
  ]);

  const mirrorUrl = stops.add(await startMirror(guests ? await ensureGuestDownloads() : undefined)).url;
  const standIns = standInMakers((path) => (duration('stageFile', path) * 1000) / timeScale);
  const makersUrl = options.makersUrl ?? (guests ? mirrorUrl : stops.add(await listen(standIns)).url);
  const fleet = startFleet({
    kind: machines,
    folder: paths.machines,
    mirror: mirrorUrl,
    onEvent: (event) => bridges.events.deliver(event),
  });
  const bridgeRules: RuleSet = (context) => {
    const site = {
      moto: context.moto,
      awsEndpoint: context.aws.config.endpoint,
      makersUrl,
      bridgeUrl: control.url,
      folder: paths.functions,
      logs,
    };
    bridges = new Bridges(context, site, options.lambdaConcurrency);
    return bridges.rules();
  };
  const endpoint = await serveEndpoint({
    motoUrl: moto.url,
    region,
    latency,
    timeScale,
    seed,
    lateRegistration: options.lateRegistration,
    quotas,
    callLog,
    rules: [bridgeRules, fleet.rules],
    onCrash: (call) => bridges.functions.killCaller(call),
  });
  for (const part of [endpoint, fleet, bridges.functions]) stops.add(part);

  progress('Deploying the stack');
  const { apiUrl, stack } = await deployInto(endpoint.context.moto, assembly);
  await bridges.reload();
  const api = stops.add(await listen(bridges.gateway(apiUrl)));
  const issuer = stops.add(await listen(bridges.gateway(stack.issuerBaseUrl)));
  await bridges.warm(apiUrl);

  const urls = { apiUrl: api.url, awsEndpoint: endpoint.url, issuerUrl: issuer.url, bridgeUrl: control.url };
  const mirror = guests && { mirror: GUEST_MIRROR_URL };
  const state = { ...options, ...urls, ...mirror, region, callLog, logs, machines, latency, timeScale, seed, stack };
  return { state, ended: moto.ended };
}
