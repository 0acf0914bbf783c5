import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { CreateBucketCommand } from '@aws-sdk/client-s3';
import { restoreSnapshot } from '../../lib/agent/backup/restore';
import { runCommand } from '../../lib/agent/base/commands';
import { agentContext } from '../../lib/agent/base/context';
import { NotReady } from '../../lib/agent/base/errors';
import { BucketLock, LockLost } from '../../lib/agent/base/locks';
import { paths } from '../../lib/agent/base/paths';
import { Progress } from '../../lib/agent/base/progress';
import { etcdMachineOf } from '../../lib/agent/boot/etcd-tools';
import { claimVolume } from '../../lib/agent/etcd/label';
import { claimFounding } from '../../lib/agent/etcd/records';
import { holdsData } from '../../lib/agent/etcd/volume';
import { runAgent } from '../../lib/agent/main';
import { ensureJoinToken } from '../../lib/agent/member/join-token';
import { upkeep } from '../../lib/agent/member/upkeep';
import { refreshJoinInfo } from '../../lib/agent/nodes/follow-endpoint';
import { s3 } from '../../lib/aws/s3';
import { Failure } from '../../lib/failure';
import { newAuthority } from '../../lib/pki/certificates';
import { instanceArn, keys, newBackupId } from '../../lib/protocol/layout';
import type { BootReport, JoinInfo } from '../../lib/protocol/reports';
import { sha256 } from '../../lib/sha256';
import { Bucket } from '../../lib/store/bucket/bucket';
import { listen } from '../../local-cloud/machines/sockets';
import { startEndpoint, type TestEndpoint } from '../support/endpoint';
import { AWKWARD, fakeHost, identity, memberConfig, seed, workerConfig } from './fixtures';

const id = seed.clusterId;
const arn = instanceArn(workerConfig().cluster, identity.instanceId);
let endpoint: TestEndpoint;
let bucket: Bucket;

beforeAll(async () => {
  jest.spyOn(console, 'error').mockImplementation(() => {});
  endpoint = await startEndpoint();
  await s3().send(new CreateBucketCommand({ Bucket: seed.bucket }));
  bucket = new Bucket(seed.bucket);
}, 600_000);
afterAll(() => endpoint.stop());

function member(name = 'control-plane-1') {
  const config = memberConfig({
    member: { name, zone: identity.zone, address: identity.address, etcdVolumeId: 'vol-1' },
  });
  return agentContext(fakeHost(), { ...identity, address: '127.0.0.77' }, config, bucket);
}

const progressOn = (host = fakeHost()) =>
  new Progress(
    host,
    { bucket, clusterId: id, instanceArn: arn },
    { instanceId: identity.instanceId, role: 'worker', group: 'default' },
  );
const readReport = () => bucket.readJson<BootReport>(keys.boot(id, arn));

test('of five members that start together, exactly one founds', async () => {
  const founders = await Promise.all(
    [1, 2, 3, 4, 5].map((index) => claimFounding(member(`control-plane-${index}`), 1)),
  );
  expect(new Set(founders.map((founder) => founder?.member)).size).toBe(1);
  expect(founders[0]?.stage).toBe('claimed');
});

describe('a lock among members', () => {
  test('has one holder, until it is released', async () => {
    const locks = ['a', 'b', 'c'].map((holder) => new BucketLock(bucket, 'lock-1', holder, 600));
    const taken = await Promise.all(locks.map((lock) => lock.take()));
    expect(taken.filter(Boolean)).toHaveLength(1);
    await locks[taken.indexOf(false)]?.release();
    expect(await locks[taken.indexOf(false)]?.take()).toBe(false);
    await locks[taken.indexOf(true)]?.release();
    expect(await locks[taken.indexOf(false)]?.take()).toBe(true);
  });

  test('passes on when it runs out, and its late holder finds out', async () => {
    const late = new BucketLock(bucket, 'lock-2', 'a', 0);
    expect(await late.take()).toBe(true);
    expect(await new BucketLock(bucket, 'lock-2', 'b', 600).take()).toBe(true);
    await expect(late.keep()).rejects.toBeInstanceOf(LockLost);
  });
});

describe('an etcd volume', () => {
  async function withData(generation: number) {
    const agent = member();
    await claimVolume(etcdMachineOf(agent, progressOn()), generation);
    await agent.files.write(`${paths.etcdData}/member/wal/0.wal`, 'writes');
    await agent.files.write(paths.etcdManifest, 'a pod');
    return agent;
  }

  test('of this generation keeps its data', async () => {
    const agent = await withData(1);
    await claimVolume(etcdMachineOf(agent, progressOn()), 1);
    expect(await holdsData(agent)).toBe(true);
  });

  test('of an older generation never starts, and is set aside', async () => {
    const agent = await withData(1);
    await claimVolume(etcdMachineOf(agent, progressOn()), 2);
    expect([await holdsData(agent), agent.files.exists(paths.etcdManifest)]).toEqual([false, false]);
    expect(await agent.files.text(`${paths.etcdMount}/set-aside/member/wal/0.wal`)).toBe('writes');
  });

  test('of a newer generation, or of another cluster, is left alone', async () => {
    const agent = await withData(3);
    await expect(claimVolume(etcdMachineOf(agent, progressOn()), 2)).rejects.toMatchObject({ code: 'ForeignVolume' });
    agent.config.cluster.id = 'other-xyz789';
    await expect(claimVolume(etcdMachineOf(agent, progressOn()), 3)).rejects.toMatchObject({ code: 'ForeignVolume' });
    expect(await holdsData(agent)).toBe(true);
  });
});

describe('a command', () => {
  async function send(commandId: string, request: object, verb: jest.Mock, times = 1) {
    const agent = member();
    await agent.files.write(paths.agentKubeconfig, '');
    await bucket.writeJson(keys.commandRequest(id, commandId), {
      formatVersion: 1,
      id: commandId,
      verb: 'snapshot',
      args: {},
      ...request,
    });
    await Promise.all(Array.from({ length: times }, () => runCommand(agent, commandId, { snapshot: verb } as never)));
    return bucket.readJson(keys.commandResult(id, commandId));
  }

  test('that is sent three times runs once', async () => {
    const verb = jest.fn().mockResolvedValue({ id: 'b' });
    expect(await send('thrice', {}, verb, 3)).toMatchObject({ status: 'succeeded', result: { id: 'b' } });
    expect(verb).toHaveBeenCalledTimes(1);
  });

  test('of a dead operation does nothing', async () => {
    const verb = jest.fn().mockResolvedValue({});
    await bucket.writeJson(keys.lease(id), { number: 5 });
    expect(await send('late', { lease: 4 }, verb)).toMatchObject({ error: { code: 'LeaseLost' }, retryable: false });
    expect(verb).not.toHaveBeenCalled();
    expect(await send('current', { lease: 5 }, verb)).toMatchObject({ status: 'succeeded' });
  });

  test('that found the cluster not ready runs again', async () => {
    const verb = jest.fn().mockRejectedValueOnce(new NotReady('soon')).mockResolvedValue({});
    expect(await send('again', {}, verb)).toMatchObject({ status: 'failed', retryable: true });
    expect(await send('again', {}, verb)).toMatchObject({ status: 'succeeded' });
  });

  test('that crashes, or is unknown, still has a result, with no secret', async () => {
    const verb = jest.fn().mockRejectedValue(new TypeError('bad abcdef.0123456789abcdef'));
    expect(await send('crash', {}, verb)).toMatchObject({
      error: { message: 'bad abcdef.[removed]' },
      retryable: false,
    });
    expect(await send('unknown', { verb: 'constructor' }, verb)).toMatchObject({ error: { code: 'UnknownCommand' } });
  });

  test('whose id could name another object is refused', async () => {
    await expect(runCommand(member(), '../pki', {} as never)).rejects.toThrow(/not a command's id/);
  });
});

describe('a boot', () => {
  beforeEach(() => bucket.remove([keys.boot(id, arn)]));

  test("writes the user's files, runs each script once, and reports the one that fails, with logs", async () => {
    const files = [{ path: '/etc/app/x.conf', content: AWKWARD, mode: '0640' }];
    const text = JSON.stringify(workerConfig({ files, userData: ['echo one', 'exit 1'] }));
    await bucket.write(seed.configKey, text);
    const runScript = jest.fn(async (path: string) => {
      if (path.endsWith('/1')) throw new Error('exited with 1');
    });
    const host = fakeHost({
      runScript,
      seed: async () => ({ ...seed, configSha256: sha256(text) }),
      logs: async () => ({ kubelet: 'used abcdef.0123456789abcdef' }),
    });

    expect([await runAgent(['boot'], host), await runAgent(['boot'], host)]).toEqual([1, 1]);
    expect(runScript.mock.calls.map(([path]) => path.at(-1))).toEqual(['0', '1', '1']);
    expect(statSync(`${host.root}/etc/app/x.conf`)).toMatchObject({ mode: 0o100640, size: AWKWARD.length });
    expect(await readReport()).toMatchObject({
      status: 'failed',
      phases: [{ name: 'install', endedAt: expect.any(String) }, { name: 'customise' }],
      error: { code: 'UserDataFailed', message: 'userData[1] of default failed: exited with 1' },
    });
    expect(await bucket.readJson(keys.logs(id, arn))).toEqual({ kubelet: 'used abcdef.[removed]' });
    expect(jest.mocked(console.error).mock.calls.join()).not.toContain('exited with 1');
  });

  test('refuses a configuration with another hash', async () => {
    await bucket.write(seed.configKey, '{}');
    expect(await runAgent(['boot'], fakeHost({ identity: async () => ({ ...identity, arn }) }))).toBe(1);
    expect((await readReport())?.error?.code).toBe('ChecksumMismatch');
  });

  test('stays failed during the next attempt, until the failed phase has passed', async () => {
    const host = fakeHost();
    const first = progressOn(host);
    await first.phase('etcd', () => Promise.reject(new Failure('Broken', '', ''))).catch((error) => first.fail(error));

    const second = progressOn(host);
    await second.phase('install', async () => {});
    await second.phase('etcd', async () => expect((await readReport())?.status).toBe('failed'));
    await second.done();
    expect(await readReport()).toEqual(expect.not.objectContaining({ error: expect.anything() }));
  });
});

describe('joining', () => {
  beforeEach(() => bucket.remove([keys.join(id)]));

  const readJoin = async () => (await bucket.readJson(keys.join(id))) as JoinInfo;

  test('the token is replaced long before it runs out, and when the cluster has lost it', async () => {
    let secrets = [{}];
    const agent = { ...member(), kubectl: async () => JSON.stringify({ items: secrets }) };
    await agent.files.write(paths.ca, (await newAuthority('ca')).certificate);
    await agent.files.write(paths.componentSettings, JSON.stringify({ values: {} }));
    const tokenAfter = async (hours: number) => {
      const now = new Date(Date.now() + hours * 3_600_000);
      await ensureJoinToken(agent, { formatVersion: 1, members: [], keyArn: '', generation: 1 }, now);
      expect(Date.parse((await readJoin()).expiresAt) - now.getTime()).toBeGreaterThan(11 * 3_600_000);
      return (await readJoin()).token;
    };

    const first = await tokenAfter(0);
    expect(await tokenAfter(1)).toBe(first);
    const second = await tokenAfter(9000);
    secrets = [];
    expect(new Set([first, second, await tokenAfter(9000)]).size).toBe(3);
  });

  test('a worker starts its kubelet again after a restore, and not for a new token', async () => {
    const startKubelet = jest.fn();
    const agent = agentContext(fakeHost({ startKubelet }), identity, workerConfig(), bucket);
    const info = { generation: 1, token: 'old', endpoints: [] };
    await agent.files.write(paths.ca, 'ca');
    await agent.files.write(`${paths.state}/join.json`, JSON.stringify(info));

    await bucket.writeJson(keys.join(id), { ...info, token: 'new' });
    await refreshJoinInfo(agent);
    expect(await agent.files.text(paths.kubeletBootstrap)).toContain('token: new');
    expect(startKubelet).not.toHaveBeenCalled();

    await bucket.writeJson(keys.join(id), { ...info, generation: 2 });
    await refreshJoinInfo(agent);
    await refreshJoinInfo(agent);
    expect(startKubelet).toHaveBeenCalledTimes(1);
  });
});

describe('a member whose tools are scripts', () => {
  async function memberWith(tools: Record<string, string>) {
    const host = fakeHost({ toolPath: (tool) => join(host.root, tool) });
    const agent = agentContext(host, { ...identity, address: '127.0.0.77' }, memberConfig(), bucket);
    for (const [tool, text] of Object.entries(tools))
      await agent.files.write(`/${tool}`, `#!/bin/sh\n${text}\n`, 0o755);
    return agent;
  }

  test.each([
    ['echo "snapshot file integrity check failed" >&2; exit 1', 'BackupDamaged'],
    ['echo "write: no space left on device" >&2; exit 1', undefined],
    ['kill -KILL $$', undefined],
  ])('a restore whose etcdutl runs `%s` gives the code %s', async (etcdutl, code) => {
    const [backupId, body] = [newBackupId(id, new Date()), gzipSync('data')];
    await bucket.write(keys.backup(backupId, 'snapshot.db.gz'), body);
    await bucket.writeJson(keys.backup(backupId, 'manifest.json'), {
      formatVersion: 1,
      id: backupId,
      sha256: sha256(body),
    });
    const member = { name: 'a', address: '127.0.0.1', token: 'a' };
    const error = await restoreSnapshot(await memberWith({ etcdutl }), backupId, '/data', member).catch(
      (thrown) => thrown,
    );
    expect([error.code, error.message]).toEqual([code, expect.stringContaining('etcdutl')]);
  });

  test('probes its API server and etcd before it starts a program, which could starve the probes', async () => {
    const agent = await memberWith({});
    for (const name of [
      'trusted-cas.crt',
      'etcd/trusted-cas.crt',
      'etcd/healthcheck-client.crt',
      'etcd/healthcheck-client.key',
    ]) {
      const pair = await newAuthority(name);
      await agent.files.write(`${paths.pki}/${name}`, name.includes('client') ? '' : pair.certificate);
    }
    const order: string[] = [];
    const listeners = await Promise.all(
      [6443, 2379].map((port) =>
        listen({ host: agent.identity.address, port }, async (socket) => {
          await delay(50);
          order.push(`probed ${port}`);
          socket.destroy();
        }),
      ),
    );
    agent.kubectl = async () => {
      order.push('kubectl');
      return '{"items": []}';
    };
    await upkeep(agent).finally(() => Promise.all(listeners.map((listener) => listener.close())));
    expect([...new Set(order)]).toEqual(['probed 6443', 'probed 2379', 'kubectl']);
  });
});
