// The daemon's side of one guest.
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, open } from 'node:fs/promises';
import { connect, type Socket } from 'node:net';
import { basename, join } from 'node:path';
import { messageOf } from '../../../lib/failure';
import { AGENT_PATH } from '../../../lib/protocol/commands';
import { API_PORT, type MachineSeed } from '../../../lib/protocol/machine-config';
import { roleOfSeed } from '../../../lib/protocol/user-data';
import type { RuleContext } from '../../endpoint/rule';
import type { Instance } from '../instances';
import type { CommandOutcome, Machine } from '../machine';
import { beyondProxy } from '../proxy';
import { hardwareAddress, loopbackAddress, passesCheck } from '../sockets';
import { IDENTITY_FILE, writeCloudInitDisk } from './cloud-init-disk';
import type { Hub } from './hub';
import { ensureGuestImage } from './image';
import { CLOUD_INIT_DISK, CONSOLE, Guest, type Guests } from './qemu';
import { runStandIns } from './stand-ins';
import { GUEST_MIRROR_URL, hostLink } from './support';
import { nicenessOf, THRIFTY, WORKER_NICENESS } from './thrift';

export interface Surroundings {
  context: RuleContext;
  /** Holds `machines/<instance id>` and `volumes/<volume id>`. */
  folder: string;
  /** The mirror's URL on this computer. */
  mirror: string;
}

/** The local load balancer checks more often than AWS's, and each handshake takes the guest's time. */
const CHECK_MS = 5_000;

export class VmMachine implements Machine {
  private readonly folder: string;
  private readonly address = loopbackAddress();
  readonly guest: Promise<Guest>;
  private notes = '';
  private lastCheck?: { at: number; passed: Promise<boolean> };

  constructor(
    private readonly around: Surroundings,
    private readonly instance: Instance,
    bootParams: MachineSeed,
    hub: Hub,
    private readonly guests: Guests,
  ) {
    this.folder = join(around.folder, 'machines', instance.id);
    if (bootParams.mirror && bootParams.mirror.replace(/\/+$/, '') !== GUEST_MIRROR_URL) {
      this.note(`Downloads will fail: the only mirror that a guest reaches is ${GUEST_MIRROR_URL}.`);
    }
    if (bootParams.proxy && new URL(bootParams.proxy).hostname !== hostLink.proxy) {
      this.note(`Downloads will fail: the only proxy that a guest reaches is at ${hostLink.proxy}.`);
    }
    this.guest = this.start(bootParams, hub);
    this.guest.then(() => this.attachLaunchVolumes()).catch((error) => this.note(`Failed: ${messageOf(error)}`));
  }

  async run(commandId: string): Promise<CommandOutcome> {
    return (await this.guest).run('nice', ['-n', String(nicenessOf(commandId)), AGENT_PATH, 'run', commandId]);
  }

  async reboot(): Promise<void> {
    // The guest may be gone before it can say how the command ended.
    await (await this.guest).run('systemctl', ['reboot']).catch(() => undefined);
  }

  async attach(volumeId: string): Promise<void> {
    const { context, folder } = this.around;
    const { Volumes } = await context.moto.ec2.describeVolumes({ VolumeIds: [volumeId] });
    const path = join(folder, 'volumes', basename(volumeId));
    await mkdir(join(folder, 'volumes'), { recursive: true, mode: 0o700 });
    const file = await open(path, 'a');
    await file.truncate((Volumes?.[0]?.Size ?? 1) * 2 ** 30).finally(() => file.close());
    await (await this.guest).attach(volumeId, path);
  }

  async connect(): Promise<Socket> {
    const socket = connect({ host: this.address, port: API_PORT, noDelay: true });
    await once(socket, 'connect');
    return socket;
  }

  isHealthy(path?: string): Promise<boolean> {
    if (!this.lastCheck || Date.now() - this.lastCheck.at > CHECK_MS) {
      this.lastCheck = { at: Date.now(), passed: passesCheck({ host: this.address, port: API_PORT }, path) };
    }
    return this.lastCheck.passed;
  }

  consoleOutput(): string {
    const file = join(this.folder, CONSOLE);
    return `${existsSync(file) ? readFileSync(file, 'utf8') : ''}${this.notes}`;
  }

  async stop(): Promise<void> {
    await (await this.guest.catch(() => undefined))?.stop();
  }

  private note(text: string): void {
    this.notes += `${text}\n`;
    console.error(`${this.instance.id}: ${text}`);
  }

  private async start(bootParams: MachineSeed, hub: Hub): Promise<Guest> {
    const { context, mirror } = this.around;
    const [awsUrl, proxyUrl] = [context.aws.config.endpoint, bootParams.proxy];
    const seenInside = proxyUrl
      ? { aws: beyondProxy(awsUrl), mirror: beyondProxy(mirror) }
      : { aws: `http://${hostLink.aws}`, mirror: GUEST_MIRROR_URL };
    await writeCloudInitDisk(join(this.folder, CLOUD_INIT_DISK), this.instance, context.region, seenInside.mirror);
    const isMember = roleOfSeed(bootParams) === 'control-plane';
    const guest = new Guest({
      folder: this.folder,
      image: await ensureGuestImage(),
      processors: isMember ? 2 : 1,
      niceness: isMember ? 0 : WORKER_NICENESS,
      hardwareAddress: hardwareAddress(this.instance.address),
      environment: {
        AWS_ENDPOINT_URL: seenInside.aws,
        // The call log names a caller by its access key.
        AWS_ACCESS_KEY_ID: this.instance.id,
        AWS_SECRET_ACCESS_KEY: 'local',
        SLIPWAY_IDENTITY_FILE: IDENTITY_FILE,
        ...THRIFTY,
      },
      loopbackAddress: this.address,
      awsUrl,
      mirrorUrl: mirror,
      proxyUrl,
    });
    hub.plug(guest.wire);
    if (isMember) void runStandIns(guest, this.address, context.region, this.guests);
    return guest;
  }

  private async attachLaunchVolumes(): Promise<void> {
    const { Reservations } = await this.around.context.moto.ec2.describeInstances({ InstanceIds: [this.instance.id] });
    // The first is the root disk.
    const [, ...others] = Reservations?.[0]?.Instances?.[0]?.BlockDeviceMappings ?? [];
    for (const { Ebs } of others) if (Ebs?.VolumeId) await this.attach(Ebs.VolumeId);
  }
}
