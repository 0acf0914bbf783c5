import { readFileSync } from 'node:fs';
import { DescribeVolumesCommand } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { Failure, messageOf } from '../../failure';
import { AGENT_PATH } from '../../protocol/commands';
import { ETCD_DEVICE, type MachineConfig, type MachineSeed } from '../../protocol/machine-config';
import { imagesOf, kubernetesSet, SANDBOX_IMAGE } from '../../protocol/staged';
import { Bucket } from '../../store/bucket/bucket';
import { Files } from '../base/files';
import type { Host, Identity, Job, KubeletLaunch, StaticPodState, Tool, WayOut } from '../base/host';
import { paths } from '../base/paths';
import { runProgram } from '../base/program';
import { GRACE_SECONDS } from '../kubernetes/kubeadm-config';
import { artifactsOf, etcdPrograms, etcdVersionIn, kubernetesProgram, upgradableEtcd } from './artifacts';
import { deviceByName, deviceBySerial, isMounted, mountDevice } from './disks';
import { installIptables, resolvConf } from './distribution';
import { installArtifact } from './download';
import { readIdentity } from './metadata';
import { readStaticPod } from './pod-logs';
import { fetchStagedImages, importStagedImages } from './staged';
import { BIN, CREDENTIAL_PROVIDER_CONFIG, CREDENTIAL_PROVIDERS, type System } from './system';
import { AGENT_PROVIDER, KERNEL_MODULES, lines, SYSCTLS, systemFiles } from './system-files';
import { containerdUnit, jobUnits, kubeletUnit, UNITS } from './units';
import { wayOutOf, wayOutUrl } from './way-out';

const SCRIPT_SECONDS = 1800;
const PULL_SECONDS = 300;
const LOG_LINES = '100';
const INSTALLED = `${paths.state}/done/install`;
/** kubeadm's list, with the etcd that is run, and those of them that still have to be pulled. */
const IMAGES = `${paths.state}/images`;
const IMAGES_TO_PULL = `${paths.state}/images-to-pull`;
const ETCD_IMAGE_TAG = `${paths.state}/etcd-image-tag`;

/** The variables are those of the user data's environment. */
function thisSystem({ STAGED, BUCKET }: NodeJS.ProcessEnv = process.env): System {
  const system: System = {
    files: new Files('/'),
    architecture: process.arch === 'arm64' ? 'arm64' : 'amd64',
    run: runProgram,
  };
  if (!STAGED || !BUCKET) return system;
  return { ...system, staged: new Bucket(BUCKET), wayOut: wayOutOf(system, wayOutUrl()) };
}

/** An EC2 instance with systemd. */
export class LinuxHost implements Host {
  readonly root = '/';
  readonly resolvConf: string | undefined;
  readonly wayOut: WayOut | undefined;

  constructor(private readonly system: System = thisSystem()) {
    this.wayOut = system.wayOut;
    this.resolvConf = resolvConf(system.files);
  }

  get etcdImageTag(): string | undefined {
    const { files } = this.system;
    return files.exists(ETCD_IMAGE_TAG) ? readFileSync(files.path(ETCD_IMAGE_TAG), 'utf8') : undefined;
  }

  get runningEtcdTag(): string | undefined {
    const { files } = this.system;
    return files.exists(IMAGES) ? /\/etcd:(\S+)/.exec(readFileSync(files.path(IMAGES), 'utf8'))?.[1] : undefined;
  }

  async seed(): Promise<MachineSeed> {
    const bootParams = await this.system.files.json<MachineSeed>(paths.bootParams);
    if (bootParams) return bootParams;
    throw new Failure(
      'NotAMachine',
      `There is no ${paths.bootParams}.`,
      'The agent runs only on machines that Slipway launched.',
    );
  }

  identity(): Promise<Identity> {
    return readIdentity();
  }

  toolPath(tool: Tool): string {
    return `${BIN}/${tool}`;
  }

  async install(config: MachineConfig): Promise<void> {
    const { files, run, architecture } = this.system;
    // Once only, because the user's files and scripts may change what this writes.
    if (files.exists(INSTALLED)) return;

    const { mirror, kubernetesVersion } = config.cluster;
    const set = kubernetesSet(kubernetesVersion, architecture);
    // All run to their end, so that a second try does not overlap the first.
    const outcomes = await Promise.allSettled([
      ...artifactsOf(config, architecture).map((artifact) => installArtifact(this.system, artifact, mirror, set)),
      config.role === 'control-plane' && this.installKubeadmAndEtcd(config, set),
      installIptables(this.system),
    ]);
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;

    const images = imagesOf(config.role, kubernetesVersion, this.runningEtcdTag);
    const staged = await fetchStagedImages(this.system, set, images);
    // A kubelet whose pull fails waits longer and longer before the next.
    if (staged.length < images.length) await this.wayOut?.opened();
    const named = (await files.textIfAny(IMAGES))?.split('\n') ?? [];
    await files.write(IMAGES_TO_PULL, named.filter((image) => !staged.includes(image)).join('\n'));

    const settings = systemFiles(
      config,
      staged.find((image) => image === SANDBOX_IMAGE),
    );
    for (const [path, content] of Object.entries(settings)) await files.write(path, content, 0o644);
    if (config.cluster.registries) {
      await files.write(
        `${CREDENTIAL_PROVIDERS}/${AGENT_PROVIDER}`,
        lines('#!/bin/sh', `exec ${AGENT_PATH} "$@"`),
        0o755,
      );
    }
    await files.write(`${UNITS}/containerd.service`, containerdUnit(), 0o644);
    await run('modprobe', ['--all', ...KERNEL_MODULES]);
    await run('sysctl', [`--load=${SYSCTLS}`]);
    await run('udevadm', ['control', '--reload']);
    await run('systemctl', ['daemon-reload']);
    await files.write(INSTALLED, '');
  }

  /** Snapshots are checked and restored by the release of etcd that took them. */
  private async installKubeadmAndEtcd({ cluster }: MachineConfig, set: string): Promise<void> {
    const { files, run, architecture } = this.system;
    await installArtifact(
      this.system,
      kubernetesProgram('kubeadm', cluster.kubernetesVersion, architecture),
      cluster.mirror,
      set,
    );
    const images = await run(this.toolPath('kubeadm'), [
      'config',
      'images',
      'list',
      `--kubernetes-version=v${cluster.kubernetesVersion}`,
    ]);
    const named = etcdVersionIn(images);
    const version = upgradableEtcd(named);
    await installArtifact(this.system, etcdPrograms(version, architecture), cluster.mirror, set);
    if (version !== named) await files.write(ETCD_IMAGE_TAG, `${version}-0`);
    const tag = this.etcdImageTag;
    await files.write(IMAGES, tag ? images.replace(/\/etcd:\S+/, `/etcd:${tag}`) : images);
  }

  async showsVolume(volumeId: string): Promise<boolean> {
    return (await deviceBySerial(this.system, volumeId)) !== undefined;
  }

  async mountEtcdVolume(volumeId: string): Promise<void> {
    if (await isMounted(this.system, paths.etcdMount)) return;
    const device = (await deviceBySerial(this.system, volumeId)) ?? deviceByName(this.system, ETCD_DEVICE);
    await mountDevice(this.system, device, paths.etcdMount);
  }

  async mountVolume({ device, mountPath }: MachineConfig['volumes'][number]): Promise<void> {
    if (await isMounted(this.system, mountPath)) return;
    await mountDevice(
      this.system,
      deviceByName(this.system, device) ?? (await this.deviceByAttachment(device)),
      mountPath,
    );
  }

  private async deviceByAttachment(attachedAs: string): Promise<string | undefined> {
    await this.wayOut?.opened();
    const Filters = [{ Name: 'attachment.instance-id', Values: [(await this.identity()).instanceId] }];
    const { Volumes } = await ec2().send(new DescribeVolumesCommand({ Filters }));
    const id = Volumes?.find(({ Attachments }) => Attachments?.some(({ Device }) => Device === attachedAs))?.VolumeId;
    return id && deviceBySerial(this.system, id);
  }

  async runScript(path: string): Promise<void> {
    // To a file, so that a daemon which the script leaves behind holds no pipe of ours open.
    const redirected =
      'cd / && "$1" </dev/null >"$1.log" 2>&1 || { status=$?; tail -n 20 "$1.log" >&2; exit $status; }';
    await this.system.run('sh', ['-c', redirected, 'sh', path], {
      timeoutSeconds: SCRIPT_SECONDS,
      env: { HOME: '/root' },
    });
  }

  async startKubelet(launch: KubeletLaunch): Promise<void> {
    const { files, run } = this.system;
    await files.write(`${UNITS}/kubelet.service`, kubeletUnit(launch, files.exists(CREDENTIAL_PROVIDER_CONFIG)), 0o644);
    await run('systemctl', ['daemon-reload']);
    await importStagedImages(this.system);
    await run('systemctl', ['restart', 'kubelet.service']);
    // A head start only: the kubelet pulls what is missing, and reports what it cannot.
    for (const image of (await files.textIfAny(IMAGES_TO_PULL))?.split('\n').filter(Boolean) ?? []) {
      const pull = (): Promise<string> => run(`${BIN}/crictl`, ['pull', image], { timeoutSeconds: PULL_SECONDS });
      (this.wayOut?.opened().then(pull) ?? pull()).catch(() => undefined);
    }
  }

  async restartStaticPod(name: string): Promise<void> {
    const { files, run } = this.system;
    if (!files.exists('/run/containerd/containerd.sock')) return;
    const ids = (await run(`${BIN}/crictl`, ['ps', '--quiet', `--name=^${name}$`])).split('\n').filter(Boolean);
    if (ids.length > 0) await run(`${BIN}/crictl`, ['stop', `--timeout=${GRACE_SECONDS}`, ...ids]);
  }

  staticPod(name: string): Promise<StaticPodState | undefined> {
    return readStaticPod(this.system, name);
  }

  async startJobs(jobs: Job[]): Promise<void> {
    const { files, run } = this.system;
    const units = jobs.map(jobUnits);
    for (const [name, content] of units.flat()) await files.write(`${UNITS}/${name}`, content, 0o644);
    await run('systemctl', ['daemon-reload']);
    await run('systemctl', ['start', ...units.flatMap((each) => each.slice(-1).map(([name]) => name))]);
  }

  async bootAgain(): Promise<void> {
    await this.system.run('systemctl', ['start', '--no-block', 'slipway-boot.service']);
  }

  async logs(): Promise<Record<string, string>> {
    const { run } = this.system;
    const journal = (unit: string): Promise<string> =>
      run('journalctl', [`--unit=${unit}`, `--lines=${LOG_LINES}`, '--no-pager']);
    const pod = (name: string): Promise<string> =>
      run('sh', [
        '-c',
        `tail -n ${LOG_LINES} /var/log/pods/kube-system_"$1"-*/"$1"/*.log 2>/dev/null || true`,
        'sh',
        name,
      ]);
    const sources = {
      agent: journal('slipway-*'),
      kubelet: journal('kubelet'),
      containerd: journal('containerd'),
      etcd: pod('etcd'),
      'kube-apiserver': pod('kube-apiserver'),
      'kube-controller-manager': pod('kube-controller-manager'),
      'kube-scheduler': pod('kube-scheduler'),
    };
    const ends = await Promise.all(
      Object.entries(sources).map(async ([name, text]) => [name, await text.catch(messageOf)]),
    );
    return Object.fromEntries(ends.filter(([, text]) => text));
  }
}
