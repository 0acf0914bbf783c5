import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Host } from '../../lib/agent/base/host';
import type { MachineConfig, MachineSeed } from '../../lib/protocol/machine-config';

export const AWKWARD = `it's "$HOME" $(id) \`id\` %n \\ ; #x: no`;

export const identity = { instanceId: 'i-0123456789abcdef0', zone: 'us-east-1a', address: '10.0.32.10' };

export const seed: MachineSeed = {
  clusterId: 'demo-abc123',
  region: 'us-east-1',
  bucket: 'slipway-test',
  agentKey: 'clusters/demo-abc123/shared/agent/a.js',
  agentSha256: 'a'.repeat(64),
  configKey: 'clusters/demo-abc123/shared/config/b.json',
  configSha256: 'b'.repeat(64),
};

export function workerConfig(more: Partial<MachineConfig> = {}): MachineConfig {
  return {
    formatVersion: 1,
    cluster: {
      id: seed.clusterId,
      name: 'demo',
      partition: 'aws',
      accountId: '123456789012',
      region: 'us-east-1',
      kubernetesVersion: '1.34.3',
      podCidr: '100.96.0.0/11',
      serviceCidr: '100.64.0.0/13',
      cni: 'cilium',
      ecrPull: true,
    },
    role: 'worker',
    group: 'default',
    labels: {},
    taints: [],
    kubeletExtraArgs: {},
    files: [],
    userData: [],
    volumes: [],
    ...more,
  };
}

export function memberConfig(more: Partial<NonNullable<MachineConfig['controlPlane']>> = {}): MachineConfig {
  const member = { name: 'control-plane-1', zone: identity.zone, address: identity.address, etcdVolumeId: 'vol-1' };
  const controlPlane = { member, issuerUrl: 'https://issuer.example.com/demo' };
  return workerConfig({ role: 'control-plane', group: member.name, controlPlane: { ...controlPlane, ...more } });
}

const cleanups: (() => unknown)[] = [];
afterAll(() => Promise.all(cleanups.map((cleanup) => cleanup())));

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-agent-'));
  cleanups.push(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function serve(listener: RequestListener) {
  const server = createServer(listener);
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  cleanups.push(() => new Promise((resolve) => server.close(resolve).closeAllConnections()));
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A host whose files are in a folder, and which does nothing else. */
export function fakeHost(more: Partial<Host> = {}): Host {
  const nothing = async () => {};
  return {
    root: temporaryFolder(),
    seed: async () => seed,
    identity: async () => identity,
    toolPath: (tool) => `/nonexistent/${tool}`,
    install: nothing,
    mountEtcdVolume: nothing,
    mountVolume: nothing,
    runScript: nothing,
    startKubelet: nothing,
    restartStaticPod: nothing,
    staticPod: async () => undefined,
    startJobs: nothing,
    bootAgain: nothing,
    logs: async () => ({}),
    ...more,
  };
}
