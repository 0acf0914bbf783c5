import { existsSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Files } from '../../lib/agent/base/files';
import { runProgram } from '../../lib/agent/base/program';
import { artifactsOf, etcdPrograms, upgradableEtcd } from '../../lib/agent/linux/artifacts';
import { deviceBySerial, mountDevice } from '../../lib/agent/linux/disks';
import { checksumIn, installArtifact } from '../../lib/agent/linux/download';
import { LinuxHost } from '../../lib/agent/linux/host';
import type { System } from '../../lib/agent/linux/system';
import { containerdUnit, jobUnits, kubeletUnit, quoted } from '../../lib/agent/linux/units';
import { userData } from '../../lib/protocol/user-data';
import { sha256 } from '../../lib/sha256';
import { AWKWARD, memberConfig, seed, serve, temporaryFolder, workerConfig } from './fixtures';

/** Programs that would change this computer are only noted. */
function systemIn(root = temporaryFolder()) {
  const noted: string[] = [];
  const real = ['curl', 'tar', 'dd', 'blkid', 'mkfs.ext4', 'sh'];
  const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin`, no_proxy: '*' };
  const system: System = {
    files: new Files(root),
    architecture: 'arm64',
    async run(program, args, options) {
      noted.push([basename(program), ...args].join(' '));
      if (program.endsWith('/kubeadm')) return 'registry.k8s.io/pause:3.10\nregistry.k8s.io/etcd:3.6.5-0\n';
      return real.includes(program) ? runProgram(program, args, { ...options, env }) : '';
    },
  };
  return { ...system, root, noted };
}

const testWith = (program: string) =>
  ['/usr/bin', '/usr/sbin'].some((folder) => existsSync(join(folder, program))) ? test : test.skip;

describe('downloads', () => {
  const hash = 'c'.repeat(64);
  test.each([
    ['a bare hash', hash, hash],
    ['a list', `${'d'.repeat(64)}  runc.amd64.asc\n${hash}  runc.amd64\n`, hash],
    ['a binary mark and a folder', `${hash} *dist/runc.amd64\r\n`, hash],
    ["another file's line", `${hash}  runc.arm64\n`, undefined],
    ['an error page', '<html>', undefined],
  ])('a checksum is read from %s', (_, text, expected) => expect(checksumIn(text, 'runc.amd64')).toBe(expected));

  const artifact = {
    url: 'https://example.com/tool',
    checksumUrl: 'https://example.com/tool.sha256',
    target: '/bin/tool',
  };

  test('a file that does not match its checksum is not installed', async () => {
    const mirror = await serve((request, response) =>
      response.end(request.url?.endsWith('.sha256') ? hash : 'changed'),
    );
    const system = systemIn();
    await expect(installArtifact(system, artifact, mirror)).rejects.toMatchObject({ code: 'ChecksumMismatch' });
    expect(system.files.exists('/bin/tool')).toBe(false);
  });

  test('a missing file fails at once, by its address', async () => {
    const mirror = await serve((_, response) => response.writeHead(404).end());
    await expect(installArtifact(systemIn(), artifact, mirror)).rejects.toMatchObject({
      code: 'DownloadFailed',
      message: `${mirror}/example.com/tool.sha256 does not exist.`,
    });
  });

  test('a member installs everything through a mirror, once, with one release of etcd for its pod and its tools', async () => {
    const source = new Files(temporaryFolder());
    const served = new Map<string, Buffer>();
    const kubeadm = 'https://dl.k8s.io/release/v1.34.3/bin/linux/arm64/kubeadm';
    const all = [...artifactsOf(memberConfig(), 'arm64'), etcdPrograms('3.6.11', 'arm64')];
    for (const { url, checksumUrl, unpack } of [
      ...all,
      { url: kubeadm, checksumUrl: `${kubeadm}.sha256`, unpack: undefined },
    ]) {
      const entries = unpack?.entries.length
        ? unpack.entries
        : [url.includes('containerd') ? 'bin/containerd' : 'loopback'];
      for (const entry of entries) await source.write(entry, entry, 0o755);
      await runProgram('tar', ['-czf', source.path('out'), '-C', source.path('/'), ...entries]);
      const content = readFileSync(source.path('out'));
      served.set(url.slice('https:/'.length), content);
      served.set(checksumUrl.slice('https:/'.length), Buffer.from(`${sha256(content)}  ${basename(url)}\n`));
    }
    const config = memberConfig();
    config.cluster.mirror = await serve(({ url = '' }, response) =>
      response.writeHead(served.has(url) ? 200 : 404).end(served.get(url)),
    );

    const system = systemIn();
    await new LinuxHost(system).install(config);
    for (const name of 'kubelet kubeadm kubectl helm containerd runc crictl etcd etcdctl etcdutl'.split(' ')) {
      expect(statSync(system.files.path(`/usr/local/bin/${name}`)).mode & 0o100).toBe(0o100);
    }
    expect(system.files.exists('/opt/cni/bin/loopback')).toBe(true);
    expect(await system.files.text('/etc/containerd/certs.d/quay.io/hosts.toml')).toContain(
      `${config.cluster.mirror}/quay.io/v2`,
    );
    expect(system.noted).toContain('modprobe --all overlay br_netfilter nf_conntrack');
    expect(new LinuxHost(system).etcdImageTag).toBe('3.6.11-0');
    expect(await system.files.text('/var/lib/slipway/images')).toContain('registry.k8s.io/etcd:3.6.11-0\n');

    system.noted.length = 0;
    await new LinuxHost(system).install(config);
    expect(system.noted).toEqual([]);
  });

  test.each([
    ['3.5.24', '3.5.24'],
    ['3.6.8', '3.6.11'],
    ['3.6.14', '3.6.14'],
    ['3.7.0', '3.7.0'],
  ])('where kubeadm names etcd %s, a member runs %s', (named, run) => expect(upgradableEtcd(named)).toBe(run));

  test('a worker fetches no tool of the control plane', () => {
    const urls = artifactsOf(workerConfig(), 'amd64').map(({ url }) => url);
    expect(urls.join()).not.toMatch(/helm|kubectl|etcd|arm64/);
  });
});

describe('disks', () => {
  test('a volume is found by its serial, whatever its number', async () => {
    const system = systemIn();
    await system.files.write('/sys/block/nvme1n1/device/serial', 'vol0aaa             \n');
    await system.files.write('/sys/block/nvme0n1/device/serial', 'vol0bbb             \n');
    await system.files.write('/sys/block/loop0/size', '0');
    expect(await deviceBySerial(system, 'vol-0aaa')).toBe('/dev/nvme1n1');
    expect(await deviceBySerial(system, 'vol-0aa')).toBeUndefined();
  });

  async function disk(content = Buffer.alloc(0)) {
    const system = systemIn();
    await system.files.write('/disk', content);
    truncateSync(system.files.path('/disk'), 8 << 20);
    const formats = () => system.noted.filter((line) => line.startsWith('mkfs')).length;
    return { formats, system, mount: () => mountDevice(system, system.files.path('/disk'), '/var/lib/etcd') };
  }

  testWith('mkfs.ext4')('a blank volume is formatted, and never again', async () => {
    const { mount, formats, system } = await disk();
    await mount();
    await mount();
    expect(formats()).toBe(1);
    expect(system.noted.filter((line) => line.startsWith('mount '))).toHaveLength(2);
  });

  testWith('mkfs.ext4')('a volume with a partition table, or that cannot be read, is left alone', async () => {
    const table = Buffer.alloc(512);
    Buffer.from('00000000830000000008000000100000', 'hex').copy(table, 446);
    table.writeUInt16BE(0x55aa, 510);
    const { mount, formats, system } = await disk(table);
    await expect(mount()).rejects.toMatchObject({ code: 'ForeignVolume' });
    await system.files.remove('/disk');
    await expect(mount()).rejects.toThrow(/^dd/);
    expect(formats()).toBe(0);
  });
});

describe('units', () => {
  test("users' text is quoted so that systemd expands nothing", () => {
    expect(quoted('--a=$HOME %n "x" \\\nExecStart=b')).toBe('"--a=$$HOME %%n \\"x\\" \\\\\\u000aExecStart=b"');
  });

  testWith('systemd-analyze')('systemd-analyze accepts every unit, with no warning', async () => {
    const files = new Files(temporaryFolder());
    const launch = {
      nodeName: 'i-1',
      address: '10.0.0.5',
      providerId: '',
      labels: { a: 'b' },
      taints: [],
      extraArgs: { x: `${AWKWARD}\n` },
    };
    const units = [
      ['slipway-boot.service', /<<'UNIT'\n([\s\S]+?)UNIT\n/.exec(userData(seed))?.[1] ?? ''],
      ['containerd.service', containerdUnit()],
      ['kubelet.service', kubeletUnit(launch, true)],
      ...jobUnits({ name: 'upkeep', description: 'a timer', everySeconds: 60 }),
      ...jobUnits({ name: 'endpoint', description: 'a service' }),
    ] as [string, string][];
    // It checks that each program exists.
    for (const [name, text] of units)
      await files.write(name, text.replace(/^(ExecStart\w*)=\S+/gm, '$1=/bin/true'), 0o644);
    const paths = units.map(([name]) => files.path(name));
    const output = await runProgram('sh', ['-c', 'systemd-analyze verify "$@" 2>&1', 'sh', ...paths]);
    expect(output).not.toMatch(/slipway|kubelet|containerd/);
  });
});

test("a user's script that fails is reported with its last lines", async () => {
  const system = systemIn();
  await system.files.write('/script', '#!/bin/sh\necho no such package\nexit 7\n', 0o700);
  await expect(new LinuxHost(system).runScript(system.files.path('/script'))).rejects.toThrow(
    /exited with 7: no such package/,
  );
});
