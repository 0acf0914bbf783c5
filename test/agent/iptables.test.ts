// The distribution's package manager is stood in for.
import { NotReady } from '../../lib/agent/base/errors';
import { Files } from '../../lib/agent/base/files';
import { LinuxHost } from '../../lib/agent/linux/host';
import { temporaryFolder, workerConfig } from './fixtures';

jest.mock('../../lib/agent/linux/download', () => ({ installArtifact: async () => {} }));
jest.mock('node:timers/promises', () => ({ setTimeout: async () => {} }));

async function machineWith(manager: string, { failures = 0, legacy = false }) {
  const files = new Files(temporaryFolder());
  await files.write(`/usr/bin/${manager}`, '');
  const machine = { failures, installed: false, install: () => new LinuxHost(system).install(workerConfig()) };
  async function run(program: string, args: string[]) {
    if (program === 'modprobe' && args.includes('ip_tables') && !legacy) throw new Error('Module not found');
    if (program === manager && args.includes('install')) {
      if (machine.failures-- > 0) throw new Error('Failed to download metadata for repo');
      machine.installed = true;
    }
    return '';
  }
  const system = { files, run, architecture: 'amd64' } as const;
  return machine;
}

test.each(['dnf', 'apt-get'])('%s is tried again when it fails', async (manager) => {
  const machine = await machineWith(manager, { failures: 2, legacy: true });
  await machine.install();
  expect(machine.installed).toBe(true);
});

test.each(['dnf', 'apt-get'])(
  'if %s keeps failing, the install says why, and is not taken for done',
  async (manager) => {
    const machine = await machineWith(manager, { failures: Infinity });
    const error = await machine.install().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(NotReady);
    expect(error.message).toMatch(/iptables.*Failed to download metadata/);
    machine.failures = 0;
    await machine.install();
    expect(machine.installed).toBe(true);
  },
);

test('a Debian out of reach of its repository boots, if its kernel has the tables that kube-proxy falls back on', async () => {
  const machine = await machineWith('apt-get', { failures: Infinity, legacy: true });
  const logged = jest.spyOn(console, 'error').mockImplementation(() => {});
  await machine.install();
  expect(logged).toHaveBeenCalledWith(expect.stringContaining('Going on without iptables'));
  logged.mockRestore();
});
