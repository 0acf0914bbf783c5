// The daemon's side of one process machine.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync, realpathSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { connect, type Socket } from 'node:net';
import { basename, join } from 'node:path';
import type { Duplex } from 'node:stream';
import { messageOf } from '../../../lib/failure';
import { built } from '../../../lib/package-root';
import { companyEnvironment } from '../../../lib/protocol/company-network';
import { keys } from '../../../lib/protocol/layout';
import type { MachineConfig, MachineSeed } from '../../../lib/protocol/machine-config';
import { WEBHOOK_PORT } from '../../../lib/protocol/pod-identity';
import { Bucket } from '../../../lib/store/bucket/bucket';
import type { RuleContext } from '../../endpoint/rule';
import { ensureNode } from '../../tools';
import type { Instance } from '../instances';
import type { CommandOutcome, Machine } from '../machine';
import { beyondProxy } from '../proxy';
import { hardwareAddress, type Listener, listen, passesCheck, splice } from '../sockets';
import bootScript from './boot.sh';
import { ended, type Network } from './network';
import { inside, type MachineDescription, type RunReply, type RunRequest } from './protocol';
import { installTrustedCas, pathsToShow, prepareRoot, toolsOf } from './root';
import { MACHINE_NAMESPACES, SYSTEM_PATH } from './support';

export interface Surroundings {
  context: RuleContext;
  /** Holds `machines/<instance id>` and `volumes/<volume id>`. */
  folder: string;
  /** For machines whose spec names none. */
  mirror?: string;
  networkOf(vpcId: string): Promise<Network>;
  /** A connection to the load balancer at this address, if there is one. */
  balancer(address: string): Promise<Duplex> | undefined;
}

const GRACE_MS = 1_000;

/** But for the webhook's, which is the machine's own. */
function loopbackPorts(text: string): number[] {
  const ports = [...text.matchAll(/\/\/(?:127\.0\.0\.1|localhost):(\d+)/g)].map((match) => Number(match[1]));
  return ports.filter((port) => port !== WEBHOOK_PORT);
}

async function firstLine(socket: Socket): Promise<string> {
  let line = '';
  while (!line.endsWith('\n')) {
    const byte: Buffer | null = socket.read(1);
    if (byte) line += byte;
    else if (socket.readableEnded) break;
    else await once(socket, 'readable');
  }
  return line.trim();
}

export class ProcessMachine implements Machine {
  private readonly root: string;
  private readonly bucket: Bucket;
  private readonly started: Promise<void>;
  private readonly ports = new Set<number>();
  private readonly waiting = new Map<number, (outcome: CommandOutcome) => void>();
  private serial = 0;
  private failure = '';
  private stopping?: Promise<void>;
  private child?: ChildProcess;
  private gone?: Promise<void>;
  private outbound?: Listener;
  private socketFolder?: number;

  constructor(
    private readonly around: Surroundings,
    private readonly instance: Instance,
    private readonly bootParams: MachineSeed,
  ) {
    this.root = join(around.folder, 'machines', instance.id);
    this.bucket = new Bucket(bootParams.bucket, around.context.aws.s3);
    this.started = this.start().catch((error) => {
      this.failure = `The machine could not start: ${messageOf(error)}\n`;
      console.error(`${instance.id}: ${this.failure}`);
    });
  }

  async run(commandId: string): Promise<CommandOutcome> {
    await this.started;
    const command = await this.bucket.read(keys.commandRequest(this.bootParams.clusterId, commandId));
    const ports = this.allow(`${command?.body} ${await this.componentSettings()}`);
    const request: RunRequest = { serial: this.serial++, commandId, ports };
    return new Promise((resolve, reject) => {
      if (!this.child?.connected) return reject(new Error(`The machine is not running. ${this.failure}`));
      this.waiting.set(request.serial, resolve);
      this.child.send(request, (error) => error && reject(error));
    });
  }

  async connect(): Promise<Socket> {
    const socket = connect(this.socketPath(inside.inbound));
    await once(socket, 'connect');
    return socket;
  }

  async isHealthy(path?: string): Promise<boolean> {
    return this.socketFolder !== undefined && passesCheck({ socketPath: this.socketPath(inside.inbound) }, path);
  }

  async setKubeletHung(hung: boolean): Promise<void> {
    await this.started;
    const file = join(this.root, inside.kubeletHangs);
    await (hung ? writeFile(file, '') : rm(file, { force: true }));
  }

  consoleOutput(): string {
    const file = join(this.root, inside.console);
    return `${this.failure}${existsSync(file) ? readFileSync(file, 'utf8') : ''}`;
  }

  stop(): Promise<void> {
    this.stopping ??= this.started.then(async () => {
      // The machine exits when its channel closes, as it does if the daemon dies. The kernel then kills the rest.
      if (this.child?.connected) this.child.disconnect();
      const timer = setTimeout(() => this.child?.kill('SIGKILL'), GRACE_MS);
      await this.gone;
      clearTimeout(timer);
      this.outbound?.close();
      if (this.socketFolder !== undefined) closeSync(this.socketFolder);
      this.socketFolder = undefined;
    });
    return this.stopping;
  }

  private reachable(url: string): string {
    return this.bootParams.proxy ? beyondProxy(url) : url;
  }

  private get awsUrl(): string {
    return this.reachable(this.around.context.aws.config.endpoint);
  }

  /** A socket's path may be only 107 bytes long, so it goes through an open folder. */
  private socketPath(path: string): string {
    if (this.socketFolder === undefined) throw new Error('The machine is not running.');
    return `/proc/self/fd/${this.socketFolder}/${basename(path)}`;
  }

  /** Their text, which may name an OIDC issuer. */
  private async componentSettings(): Promise<string> {
    return String((await this.bucket.read(keys.componentSettings(this.bootParams.clusterId)))?.body);
  }

  /** Lets the machine reach the loopback ports that URLs in this text name. */
  private allow(text: string): number[] {
    for (const port of loopbackPorts(text)) this.ports.add(port);
    return [...this.ports];
  }

  private async leadOut(socket: Socket): Promise<void> {
    const [address = '', port] = (await firstLine(socket)).split(':');
    const allowed = address === '127.0.0.1' && this.ports.has(Number(port));
    const far = allowed ? connect({ host: address, port: Number(port), noDelay: true }) : this.around.balancer(address);
    if (far) splice(socket, await far);
    else socket.destroy();
  }

  private async describe(): Promise<MachineDescription> {
    const mirror = this.around.mirror && this.reachable(this.around.mirror);
    const { id: instanceId, zone, address, arn } = this.instance;
    const config = await this.bucket.readJson<MachineConfig>(this.bootParams.configKey);
    if (!config) throw new Error(`s3://${this.bootParams.bucket}/${this.bootParams.configKey} does not exist.`);
    const bootParams = { ...this.bootParams, mirror: this.bootParams.mirror ?? mirror };
    const { kubernetesVersion } = config.cluster;
    return {
      bootParams,
      identity: { instanceId, zone, address, arn },
      kubernetesVersion,
      ...(await toolsOf(kubernetesVersion)),
      role: config.role,
      ports: this.allow(JSON.stringify([this.awsUrl, bootParams, config, await this.componentSettings()])),
    };
  }

  private async start(): Promise<void> {
    const { context, folder } = this.around;
    const { id, vpcId, address } = this.instance;
    const description = await this.describe();
    const volumes = join(folder, 'volumes');
    await mkdir(volumes, { recursive: true, mode: 0o700 });
    await prepareRoot(this.root, description);
    await installTrustedCas(this.root, this.bootParams, this.bucket);
    // Only the release that real machines have can send the agent's calls through a proxy.
    const node = this.bootParams.proxy ? join(await ensureNode(), 'bin/node') : process.execPath;
    this.socketFolder = openSync(join(this.root, inside.folder), 'r');
    this.outbound = await listen({ path: this.socketPath(inside.outbound) }, (socket) => this.leadOut(socket));
    const network = await this.around.networkOf(vpcId);
    if (this.stopping) return;

    const vpc = String(network.pid);
    const programs = [node, built('bin/local-machine.js')].map((path) => realpathSync(path));
    const wiring = [vpc, id.slice(0, 15), address, hardwareAddress(address)];
    const boot = [
      'sh',
      '-c',
      bootScript,
      'boot',
      this.root,
      volumes,
      ...wiring,
      ...programs,
      ...pathsToShow(description),
    ];
    const enter = ['--target', vpc, '--user', '--net', '--preserve-credentials'];
    const output = openSync(join(this.root, inside.console), 'a');
    this.child = spawn('nsenter', [...enter, 'unshare', ...MACHINE_NAMESPACES, ...boot], {
      cwd: '/',
      stdio: ['ignore', output, output, 'ipc'],
      env: {
        PATH: SYSTEM_PATH,
        HOME: '/var/lib/home',
        AWS_REGION: context.region,
        AWS_ENDPOINT_URL: this.awsUrl,
        ...companyEnvironment(this.bootParams),
        // The call log names a caller by its access key.
        AWS_ACCESS_KEY_ID: id,
        AWS_SECRET_ACCESS_KEY: 'local',
        AWS_EC2_METADATA_DISABLED: 'true',
        AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
      },
    });
    closeSync(output);
    this.child.on('message', ({ serial, ...outcome }: RunReply) => {
      this.waiting.get(serial)?.(outcome);
      this.waiting.delete(serial);
    });
    this.gone = ended(this.child).then(() => {
      for (const resolve of this.waiting.values()) resolve({ exitCode: 1, output: 'The machine has ended.' });
    });
  }
}
