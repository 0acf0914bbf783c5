// One QEMU process, under software emulation.
import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { API_PORT } from '../../../lib/protocol/machine-config';
import type { CommandOutcome } from '../machine';
import { ended } from '../process/network';
import { Channel } from './channel';
import type { GuestImage } from './image';
import { GUEST_PATH, hostLink, QEMU } from './support';

export const CONSOLE = 'console.log';
export const CLOUD_INIT_DISK = 'cloud-init';
const POLL_MS = 500;
/** Each question takes processor time from the program that it asks about. */
const LONGEST_POLL_MS = 8_000;
const PING_MS = 5_000;

export interface GuestLaunch {
  /** Holds the cloud-init disk's files. It gets the console's output and the root disk's changes. */
  folder: string;
  image: GuestImage;
  processors: number;
  niceness: number;
  hardwareAddress: string;
  /** For every service in the guest. */
  environment: Record<string, string>;
  /** Where this computer reaches the guest's API server. */
  loopbackAddress: string;
  /** What the guest may reach on this computer. */
  awsUrl: string;
  mirrorUrl: string;
  /** With a proxy, the guest reaches that and nothing else. */
  proxyUrl?: string;
}

/** In QEMU's options, a comma of a value is written twice. */
const escaped = (value: string): string => value.replaceAll(',', ',,');

export function qemuArguments(launch: GuestLaunch): string[] {
  const { image, environment, loopbackAddress, proxyUrl } = launch;
  // A proxy may close a connection unannounced. If that lingered, the guest would send its next request into the void.
  const lingerSeconds = proxyUrl ? 0 : 600;
  const forward = (from: string, url: string): string =>
    `guestfwd=tcp:${from}-cmd:socat -t ${lingerSeconds} - TCP4:127.0.0.1:${new URL(url).port}`;
  const waysOut = proxyUrl
    ? [forward(`${hostLink.proxy}:${new URL(proxyUrl).port}`, proxyUrl)]
    : [forward(`${hostLink.aws}:80`, launch.awsUrl), forward(`${hostLink.mirror}:80`, launch.mirrorUrl)];
  const host = [
    // `restrict` drops every packet that none of these rules takes.
    `user,id=host,restrict=on,ipv6=off,net=${hostLink.network}`,
    ...waysOut,
    `hostfwd=tcp:${loopbackAddress}:${API_PORT}-${hostLink.guest}:${API_PORT}`,
  ];
  const kernelLine = [
    'root=LABEL=root rw console=ttyS0 quiet net.ifnames=0 tsc=reliable',
    // QEMU reuses what it has translated only if a program comes back at the same address.
    'norandmaps mitigations=off',
    ...Object.entries(environment).map(([name, value]) => `systemd.setenv=${name}=${value}`),
  ];
  return [
    // A member's translated code outgrows the default of 1 GiB, and QEMU then throws all of it away.
    ['-accel', 'tcg,thread=multi,tb-size=2047'],
    // Emulating newer vector instructions is slower than doing without them.
    ['-machine', 'pc', '-cpu', 'Westmere', '-smp', String(launch.processors), '-m', '3G'],
    ['-nodefaults', '-no-user-config', '-display', 'none', '-serial', 'stdio', '-device', 'virtio-rng-pci'],
    ['-kernel', image.kernel, '-initrd', image.initrd, '-append', kernelLine.join(' ')],
    ['-drive', `id=root,if=none,format=raw,snapshot=on,file=${escaped(image.disk)}`],
    ['-device', 'nvme,drive=root,serial=root'],
    ['-drive', `if=virtio,format=raw,readonly=on,file.driver=vvfat,file.dir=${CLOUD_INIT_DISK},file.label=CIDATA`],
    ['-netdev', 'socket,id=vpc,fd=3', '-device', `virtio-net-pci,netdev=vpc,romfile=,mac=${launch.hardwareAddress}`],
    ['-netdev', host.join(','), '-device', 'virtio-net-pci,netdev=host,romfile='],
    ['-chardev', 'socket,id=monitor,fd=4', '-mon', 'monitor,mode=control'],
    ['-chardev', 'socket,id=agent,fd=5', '-device', 'virtio-serial'],
    ['-device', 'virtserialport,chardev=agent,name=org.qemu.guest_agent.0'],
  ].flat();
}

export class Guest {
  /** Carries the frames of the guest's VPC interface. */
  readonly wire: Duplex;
  private readonly child: ChildProcess;
  private readonly gone: Promise<void>;
  private readonly monitor: Promise<Channel>;
  private readonly agent: Channel;

  constructor(launch: GuestLaunch) {
    const output = openSync(join(launch.folder, CONSOLE), 'a');
    const command = ['nice', '-n', String(launch.niceness), QEMU, ...qemuArguments(launch)];
    // The kernel ends QEMU if the local cloud crashes.
    this.child = spawn('setpriv', ['--pdeathsig', 'KILL', ...command], {
      cwd: launch.folder,
      env: { PATH: GUEST_PATH, TMPDIR: launch.folder },
      stdio: ['ignore', output, output, 'pipe', 'pipe', 'pipe'],
    });
    closeSync(output);
    this.gone = ended(this.child);
    const [wire, monitor, agent] = this.child.stdio.slice(3) as [Duplex, Duplex, Duplex];
    this.wire = wire;
    this.agent = new Channel(agent);
    const channel = new Channel(monitor);
    this.monitor = channel.call('qmp_capabilities').then(() => channel);
    this.monitor.catch(() => undefined);
  }

  get isRunning(): boolean {
    return this.child.pid !== undefined && this.child.exitCode === null && this.child.signalCode === null;
  }

  /** As EBS does: an NVMe disk appears, whose serial is the volume's id without its hyphen. */
  async attach(volumeId: string, filename: string): Promise<void> {
    const monitor = await this.monitor;
    await monitor.call('blockdev-add', { 'node-name': volumeId, driver: 'raw', file: { driver: 'file', filename } });
    await monitor.call('device_add', { driver: 'nvme', drive: volumeId, serial: volumeId.replace('-', '') });
  }

  /** Runs a program as root, once the guest has come far enough. */
  async run(path: string, arg: string[]): Promise<CommandOutcome> {
    const answers = (): Promise<unknown> => this.agent.call('guest-ping', {}, PING_MS).catch(() => delay(POLL_MS));
    while (this.isRunning && !(await answers()));
    const { pid } = await this.agent.call<{ pid: number }>('guest-exec', { path, arg, 'capture-output': true });
    for (let pause = POLL_MS; ; pause = Math.min(2 * pause, LONGEST_POLL_MS)) {
      await delay(pause);
      const status = await this.agent.call<Record<string, unknown>>('guest-exec-status', { pid });
      if (!status.exited) continue;
      const texts = [status['out-data'], status['err-data']].map((data = '') => Buffer.from(String(data), 'base64'));
      return { exitCode: Number(status.exitcode ?? 1), output: texts.join('') };
    }
  }

  stop(): Promise<void> {
    this.child.kill('SIGKILL');
    return this.gone;
  }
}

/** The guest of an instance, if it has one. */
export type Guests = (instanceId: string) => Promise<Guest> | undefined;
