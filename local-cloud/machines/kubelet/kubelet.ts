// A stand-in for the kubelet: it does the kubelet's talking to the API server, and runs no containers.
import { existsSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { log } from '../../../lib/agent/base/context';
import type { KubeletLaunch } from '../../../lib/agent/base/host';
import { paths } from '../../../lib/agent/base/paths';
import { messageOf } from '../../../lib/failure';
import { inside, type MachineDescription } from '../process/protocol';
import { Api, readKubeconfig } from './api';
import { keepCertificate, requestCertificate, writeKubeconfig } from './bootstrap';
import { initializeNodes } from './cloud-controller';
import { heartbeat, registerNode } from './node';
import type { List, Node, Pod } from './objects';
import { syncPods } from './pods';
import type { StaticPods } from './static-pods';

const HEARTBEAT_SECONDS = 10;
const RETRY_MS = 1_000;
const NETWORK_PLUGIN = /cilium|calico|flannel/;
const CLOUD_CONTROLLER = /cloud-controller/;

function owners(pods: Pod[]): { kind: string; name: string }[] {
  return pods.flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : (metadata.ownerReferences ?? [])));
}

export class StandInKubelet {
  private stopped = false;
  private api?: Api;
  private bootstrapApi?: Api;
  private controllerApi?: Api;
  private node?: Node;
  private lastHeartbeat = 0;
  /** A plugin leaves its configuration on the node, so this stays true once it has run. */
  private hasNetwork = false;
  private hasCloudController = false;

  constructor(
    private readonly launch: KubeletLaunch,
    private readonly machine: MachineDescription,
    private readonly staticPods: StaticPods,
  ) {}

  start(): void {
    void this.repeat('certificate', () => this.bootstrap());
    void this.repeat('node', () => this.sync());
    void this.repeat('cloud controller', () => this.controlCloud());
  }

  stop(): void {
    this.stopped = true;
  }

  /** Runs a step again and again, until it says that it is done. The same complaint is logged once. */
  private async repeat(name: string, step: () => Promise<'done' | 'again'>): Promise<void> {
    let complaint = '';
    while (!this.stopped) {
      try {
        // The machine fault `kubelet-hangs`. The control plane's programs run on, as containers do.
        if (!existsSync(inside.kubeletHangs) && (await step()) === 'done') return;
        await delay(100);
      } catch (error) {
        if (messageOf(error) !== complaint) log(`Stand-in kubelet, ${name}: ${messageOf(error)}`);
        complaint = messageOf(error);
        await delay(RETRY_MS);
      }
    }
  }

  private async bootstrap(): Promise<'done'> {
    this.bootstrapApi ??= new Api(readKubeconfig(paths.kubeletBootstrap));
    // Like a real kubelet, it uses its bootstrap credentials for nothing but this request.
    if (!existsSync(paths.kubeletCertificate)) {
      await keepCertificate(await requestCertificate(this.bootstrapApi, this.launch.nodeName));
    }
    await writeKubeconfig(this.bootstrapApi.access);
    this.api = new Api(readKubeconfig(paths.kubeletKubeconfig));
    return 'done';
  }

  private async sync(): Promise<'again'> {
    const { api, launch } = this;
    if (!api) return 'again';
    const version = this.machine.kubernetesVersion;
    // A real kubelet registers once, too: a deleted Node stays deleted until the kubelet is started again.
    this.node ??= await registerNode(api, launch, version);

    const path = `/api/v1/pods?fieldSelector=${encodeURIComponent(`spec.nodeName=${launch.nodeName}`)}`;
    const { items, metadata } = await api.call<List<Pod>>('GET', path);
    if (!this.stopped) this.staticPods.reachedApi();
    const gotNetwork = owners(items).some(({ kind, name }) => kind === 'DaemonSet' && NETWORK_PLUGIN.test(name));
    this.hasCloudController = owners(items).some(({ name }) => CLOUD_CONTROLLER.test(name));
    const due = Date.now() - this.lastHeartbeat >= (HEARTBEAT_SECONDS - 1) * 1000;
    if (due || (gotNetwork && !this.hasNetwork)) {
      this.hasNetwork ||= gotNetwork;
      this.node = await heartbeat(api, launch, version, this.hasNetwork);
      this.lastHeartbeat = Date.now();
    }
    const { node, hasNetwork } = this;
    await syncPods(items, { api, node, address: launch.address, hasNetwork, staticPods: this.staticPods.all() });
    await api.changed(path, metadata.resourceVersion, HEARTBEAT_SECONDS);
    return 'again';
  }

  /** On a member that has the cloud controller's pod. */
  private async controlCloud(): Promise<'done' | 'again'> {
    if (this.machine.role === 'worker') return 'done';
    if (!this.hasCloudController) return 'again';
    this.controllerApi ??= new Api(readKubeconfig(paths.agentKubeconfig));
    await initializeNodes(this.controllerApi, this.machine.bootParams.region);
    return 'again';
  }
}
